"""The checks behind `doctor`."""

import json
import os
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from typing import Literal

from pydantic import BaseModel

from glm_plugin.cli.serve_command import ServeCommand
from glm_plugin.hosts.host import ENTRY_POINT, Host
from glm_plugin.hosts.policy import backend_name
from glm_plugin.hosts.settings import settings
from glm_plugin.hosts.sglang import seams as sglang
from glm_plugin.hosts.vllm import seams as vllm
from glm_plugin.hosts.vllm.engine import RAY_LINE
from glm_plugin.template.profile import TemplateProfile
from glm_plugin.template.source import model_file
from glm_plugin.wire import MARKERS, PARSER_NAMES

TOOL_PARSERS = {vllm.HOST: (*vllm.PARSER_NAMES, "auto"), sglang.HOST: (*sglang.TOOL_PARSER_NAMES, "auto")}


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
    for seam in host.common_seams:
        if problem := seam.problem():
            yield (failure if seam.is_required else warning)(
                f"seam {seam.path}", f"Needed for {seam.purpose}: {problem}"
            )


def of_bypasses(host: Host) -> Iterator[Finding]:
    if bypass := host.allow_list_warning():
        yield failure(host.allow_list_variable, bypass)
    if bypass := host.rust_warning():
        yield failure("frontend", bypass)


def of_settings(command: ServeCommand) -> Iterator[Finding]:
    try:
        config = dict(json.loads(command.value("--structured-outputs-config") or "{}"))
    except (TypeError, ValueError, RecursionError):
        yield failure("settings", "--structured-outputs-config must be a JSON object.")
        config = {}
    flag = command.value("--grammar-backend", "--structured-outputs-config.backend")
    backend = backend_name(config.get("backend", flag or "auto"))
    if backend != "xgrammar":
        yield failure("grammar backend", f"{backend} cannot run the plugin's grammar. Serve with xgrammar.")
    if command.has("--grpc-port"):
        yield failure("frontend", "--grpc-port selects the Rust frontend, which bypasses the plugin.")
    if os.environ.get("VLLM_ENFORCE_STRICT_TOOL_CALLING", "").lower() in ("0", "false"):
        yield warning("grammar", "VLLM_ENFORCE_STRICT_TOOL_CALLING turns every tool grammar off.")
    try:
        switches = settings()
    except SystemExit as error:
        yield failure("settings", str(error))
        return
    for name, is_on in switches.model_dump(by_alias=True).items():
        if not is_on:
            yield warning("settings", f"{name} is off.")


def of_parsers(command: ServeCommand, hosts: list[Host]) -> Iterator[Finding]:
    tool_parser, reasoning_parser = command.value("--tool-call-parser"), command.value("--reasoning-parser")
    if tool_parser and not any(tool_parser in TOOL_PARSERS[host] for host in hosts):
        yield failure(
            "tool parser",
            f"--tool-call-parser {tool_parser} is not one of the plugin's parsers. Use glm47, glm45 or auto.",
        )
    if reasoning_parser and reasoning_parser not in (*PARSER_NAMES.values(), "auto"):
        yield warning(
            "reasoning parser",
            f"--reasoning-parser {reasoning_parser} replaces the plugin's. Leave it out to use the plugin's.",
        )


def of_fastokens(host: Host, command: ServeCommand) -> Iterator[Finding]:
    if _uses_fastokens(host, command) and not find_spec("fastokens"):
        yield failure(
            "tokenizer", f"fastokens is switched on but not installed, so {host.name} would not start."
        )


def tips(host: Host, command: ServeCommand) -> Iterator[str]:
    if not _uses_fastokens(host, command):
        yield _fastokens_tip(host)
    if host is vllm.HOST and find_spec("ray"):
        yield (f"Under Ray Serve LLM, add {RAY_LINE} to the LLMConfig, and name both parsers.")


def _fastokens_tip(host: Host) -> str:
    install = "" if find_spec("fastokens") else "run `pip install fastokens` and "
    switch = "set VLLM_USE_FASTOKENS=1" if host is vllm.HOST else "add --tokenizer-backend fastokens"
    return f"{host.name} tokenizes long new prompts faster with fastokens. To use it, {install}{switch}."


def _uses_fastokens(host: Host, command: ServeCommand) -> bool:
    if host is vllm.HOST:
        return os.environ.get("VLLM_USE_FASTOKENS", "0").strip() != "0"
    return command.value("--tokenizer-backend") == "fastokens"


def of_template(profile: TemplateProfile) -> Iterator[Finding]:
    yield (ok if profile.is_glm else failure)("template", profile.describe())
    for damage in profile.warnings:
        yield warning("template", damage)


def of_tokenizer(model: str, revision: str | None) -> Iterator[Finding]:
    present: set[str] = set()
    for name in ("tokenizer.json", "tokenizer_config.json"):
        try:
            present = present or _added_tokens(model, name, revision)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            yield failure("tokenizer", f"{name} is damaged ({error}). Download it again.")
            return
    if not present:
        yield warning("tokenizer", "No list of added tokens was found, so the markers were not checked.")
    elif missing := [marker for marker in MARKERS if marker not in present]:
        yield failure(
            "tokenizer", f"It lacks the tokens {', '.join(missing)}. Use the model's own tokenizer."
        )
    else:
        yield ok("tokenizer", "Every marker is one token.")


def _added_tokens(model: str, name: str, revision: str | None) -> set[str]:
    """Empty where the file is missing, or cannot be had."""
    try:
        path = None if os.path.isfile(model) else model_file(model, name, revision)
        config = json.loads(path.read_bytes()) if path else {}
    except OSError:
        return set()
    tokens = config.get("added_tokens") or (config.get("added_tokens_decoder") or {}).values()
    return {token.get("content") for token in tokens}
