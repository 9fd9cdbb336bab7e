"""The checks behind `doctor`."""

import argparse
import json
import os
from collections.abc import Iterator
from importlib import metadata
from typing import Any, Literal

from pydantic import BaseModel

from glm_plugin.hosts.host import ENTRY_POINT, Host
from glm_plugin.hosts.policy import backend_name
from glm_plugin.hosts.settings import settings
from glm_plugin.template.profile import TemplateProfile
from glm_plugin.template.source import model_file
from glm_plugin.wire import MARKERS


class Finding(BaseModel):
    status: Literal["ok", "warning", "failure"]
    subject: str
    detail: str


def ok(subject: str, detail: str) -> Finding:
    return Finding(status="ok", subject=subject, detail=detail)


def warning(subject: str, detail: str) -> Finding:
    return Finding(status="warning", subject=subject, detail=detail)


def failure(subject: str, detail: str) -> Finding:
    return Finding(status="failure", subject=subject, detail=detail)


def of_host(host: Host) -> Iterator[Finding]:
    untested = host.version_warning()
    yield warning("host", untested) if untested else ok("host", f"{host.name} {host.version} is tested.")
    if ENTRY_POINT not in metadata.entry_points(group=host.entry_point_group).names:
        yield failure(
            "entry point", f"{host.entry_point_group} does not list the plugin. Install it with pip."
        )
    for seam in host.seams:
        if problem := seam.problem():
            yield (failure if seam.is_required else warning)(
                f"seam {seam.path}", f"Needed for {seam.purpose}: {problem}"
            )
        else:
            yield ok(f"seam {seam.path}", f"Present, for {seam.purpose}.")


def of_bypasses(host: Host) -> Iterator[Finding]:
    if bypass := host.allow_list_warning():
        yield failure(host.allow_list_variable, bypass)
    if bypass := host.rust_warning():
        yield failure("frontend", bypass)


def of_settings(serve_flags: list[str]) -> Iterator[Finding]:
    reader = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    reader.add_argument(
        "--grammar-backend", "--structured-outputs-config.backend", dest="backend", default="auto"
    )
    reader.add_argument("--structured-outputs-config", dest="config", type=json.loads, default={})
    reader.add_argument("--grpc-port")
    try:
        flags = reader.parse_known_args(
            [flag.replace("_", "-") if flag[:2] == "--" else flag for flag in serve_flags]
        )[0]
        backend = backend_name(dict(flags.config).get("backend", flags.backend))
        switches = settings()
    except (argparse.ArgumentError, TypeError, ValueError, SystemExit) as error:
        yield failure("settings", str(error))
        return
    if backend != "xgrammar":
        yield failure("grammar backend", f"{backend} cannot run the plugin's grammar. Serve with xgrammar.")
    if flags.grpc_port:
        yield failure("frontend", "--grpc-port selects the Rust frontend, which bypasses the plugin.")
    if os.environ.get("VLLM_ENFORCE_STRICT_TOOL_CALLING", "").lower() in ("0", "false"):
        yield warning("grammar", "VLLM_ENFORCE_STRICT_TOOL_CALLING turns every tool grammar off.")
    for name, is_on in switches.model_dump(by_alias=True).items():
        if not is_on:
            yield warning("settings", f"{name} is off.")


def of_template(profile: TemplateProfile) -> Iterator[Finding]:
    yield (ok if profile.is_glm else failure)("template", profile.describe())
    for damage in profile.warnings:
        yield warning("template", damage)


def of_tokenizer(model: str, revision: str | None) -> Iterator[Finding]:
    tokens = _config(model, "tokenizer.json", revision).get("added_tokens") or list(
        _config(model, "tokenizer_config.json", revision).get("added_tokens_decoder", {}).values()
    )
    present = {token.get("content") for token in tokens}
    if not tokens:
        yield warning("tokenizer", "No list of added tokens was found, so the markers were not checked.")
    elif missing := [marker for marker in MARKERS if marker not in present]:
        yield failure(
            "tokenizer", f"It lacks the tokens {', '.join(missing)}. Use the model's own tokenizer."
        )
    else:
        yield ok("tokenizer", "Every marker is one token.")


def needs_rust_for_media(model: str, revision: str | None) -> bool:
    return _config(model, "config.json", revision).get("model_type") == "glm5_next"


def _config(model: str, name: str, revision: str | None) -> dict[str, Any]:
    """Empty where the file is missing or unreadable."""
    try:
        path = None if os.path.isfile(model) else model_file(model, name, revision)
        config = json.loads(path.read_bytes()) if path else {}
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}
