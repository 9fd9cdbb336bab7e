"""The plugin's part in vLLM's render fingerprint, by which a router knows that two servers give equal ids."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from glm_plugin import __version__
from glm_plugin.hosts.patching import is_first
from glm_plugin.hosts.settings import settings
from glm_plugin.hosts.vllm.seams import FINGERPRINT, HOST


def add_plugin_to_fingerprint() -> None:
    if is_first("add to the fingerprint") and find_spec(FINGERPRINT.module):
        HOST.warn(HOST.fault(FINGERPRINT))
        FINGERPRINT.wrap(_build_manifest)


def _build_manifest(original: Callable[..., Any], files: Any, flags: Mapping[str, Any]) -> Any:
    """Any release may change the order of keys or the mapping of efforts, so the version counts too."""
    return original(files, {**flags, "glm_plugin": {"version": __version__, "reorder": settings().reorder}})
