"""What the first process of a vLLM server learns, and how the processes that it starts come to know.

They inherit its environment, whether they are forked or spawned, and read it before they have any
configuration. vLLM passes on its own choice of frontend in the same way. Every model's server imports this.
"""

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from glm_plugin.hosts.patching import lazily
from glm_plugin.hosts.vllm.seams import HOST, PARSER_NAMES

_FIRST_PROCESS = "_GLM_PLUGIN_FIRST_PID"
_STANDS_ASIDE = "_GLM_PLUGIN_STANDS_ASIDE"


class _Declined(str):
    """The empty name that vLLM makes of `--reasoning-parser none`, as distinct from its empty default."""


def note_loading() -> None:
    os.environ.setdefault(_FIRST_PROCESS, str(os.getpid()))


def was_loaded_by_parent() -> bool:
    """Whether a process that started this one has the plugin."""
    return os.environ[_FIRST_PROCESS] != str(os.getpid())


def stands_aside() -> bool:
    """Whether the command line chose Rust, or a frontend without a GLM parser."""
    return os.environ.get(_STANDS_ASIDE) == "1"


def parse_reasoning_flag(original: Callable[[str], str], value: str) -> str:
    name = original(value)
    return _Declined() if value and not name else name


def parse_args(
    original: Callable[..., Any], parser: Any, args: Sequence[str] | None = None, *rest: Any, **named: Any
) -> Any:
    flags = original(parser, args, *rest, **named)
    declines_reasoning = isinstance(getattr(flags, "reasoning_parser", None), _Declined)
    if declines_reasoning:
        flags.reasoning_parser = ""
    if args == []:  # vLLM is looking up its defaults.
        return flags
    names, bypass = _parser_names(flags), _rust_bypass(flags)
    if bypass and not names.isdisjoint(PARSER_NAMES):
        HOST.warn(bypass)
    is_wanted = not bypass and not names.isdisjoint(("auto", *PARSER_NAMES))
    # A headless engine cannot know which parser its frontend has.
    if hasattr(flags, "tool_call_parser"):
        may_be_wanted = is_wanted or (getattr(flags, "headless", False) and not bypass)
        os.environ[_STANDS_ASIDE] = "0" if may_be_wanted else "1"
    if is_wanted:
        lazily(f"{__package__}.arguments:resolve_parsers")(flags, declines_reasoning)
    return flags


def _parser_names(flags: Namespace) -> set[str | None]:
    config = getattr(flags, "structured_outputs_config", None)
    return {
        getattr(flags, "tool_call_parser", None),
        getattr(flags, "reasoning_parser", None) or getattr(config, "reasoning_parser", None),
    }


def _rust_bypass(flags: Namespace) -> str | None:
    """The warning, if Rust will serve. Other commands, such as `run-batch`, use Python whatever is set."""
    if getattr(flags, "subparser", None) != "serve":
        return None
    if getattr(flags, "grpc_port", None) is not None:
        return (
            "--grpc-port needs the Rust frontend, which bypasses the plugin. Leave it out to use the plugin."
        )
    return HOST.rust_warning()
