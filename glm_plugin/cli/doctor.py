import contextlib
import shlex
import sys
from typing import Annotated

import typer
from pydantic import BaseModel

from glm_plugin.cli import findings as checks
from glm_plugin.cli.common import AsJson, Revision
from glm_plugin.cli.findings import Finding
from glm_plugin.hosts.host import Host
from glm_plugin.hosts.sglang.seams import HOST as SGLANG
from glm_plugin.hosts.vllm.seams import HOST as VLLM
from glm_plugin.template.profile import TemplateProfile, profile_template
from glm_plugin.template.source import TemplateNotFoundError, load_template

_TEXT_ONLY = ["--limit-mm-per-prompt", '{"image": 0, "video": 0}']


class Diagnosis(BaseModel):
    ok: bool
    hosts: dict[str, str]
    findings: list[Finding]
    profile: TemplateProfile | None
    serve_commands: list[str]


def doctor(
    context: typer.Context,
    model: Annotated[str | None, typer.Argument(help="A model folder or a hub id.")] = None,
    chat_template: Annotated[
        str | None, typer.Option(help="A template file that replaces the model's.")
    ] = None,
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Check this environment, and MODEL, and print the serve command. Exits 1 if the plugin would not work.

    Any further flags are taken as the serve command's, and checked too.

    Example: glm-plugin doctor zai-org/GLM-4.7 --tensor-parallel-size 8
    """
    flags = list(context.args)
    if model and model.startswith("-"):  # With no model, the first of those flags lands in its place.
        flags.insert(0, model)
        model = None
    # The hosts log to standard output when they are imported.
    with contextlib.redirect_stdout(sys.stderr):
        diagnosis = _diagnose(model, chat_template, revision, flags)
    if as_json:
        typer.echo(diagnosis.model_dump_json(indent=2))
    else:
        for finding in diagnosis.findings:
            colour = {"ok": "green", "warning": "yellow", "failure": "red"}[finding.status]
            typer.echo(
                f"{typer.style(finding.status.ljust(8), fg=colour)}{finding.subject}: {finding.detail}"
            )
        typer.echo("\nThe plugin will work." if diagnosis.ok else "\nThe plugin would not work.")
        for command in diagnosis.serve_commands:
            typer.echo(f"Serve with: {command}")
    raise typer.Exit(0 if diagnosis.ok else 1)


def _diagnose(
    model: str | None, chat_template: str | None, revision: str | None, flags: list[str]
) -> Diagnosis:
    hosts = {host: version for host, version in ((VLLM, VLLM.version), (SGLANG, SGLANG.version)) if version}
    findings = [finding for host in hosts for finding in checks.of_host(host)]
    if not hosts:
        findings.append(
            checks.failure("host", "Neither vLLM nor sglang is installed. Install the plugin beside one.")
        )
    for host in hosts or (VLLM, SGLANG):
        findings += checks.of_bypasses(host)
    findings += checks.of_settings(flags)

    profile = None
    if template := chat_template or model:
        try:
            profile = profile_template(load_template(template, revision))
            findings += checks.of_template(profile)
            findings += checks.of_tokenizer(model, revision) if model else []
        except TemplateNotFoundError as error:
            findings.append(checks.failure("template", str(error)))

    commands = []
    if model and profile and profile.tool_call_parser:
        flags = ["--tool-call-parser", profile.tool_call_parser, *flags]
        flags += ["--chat-template", chat_template] if chat_template else []
        flags += ["--revision", revision] if revision else []
        needs_rust = checks.needs_rust_for_media(model, revision) and _TEXT_ONLY[0] not in flags
        if needs_rust and VLLM in hosts:
            detail = "vLLM serves this model's images and video only through Rust, which bypasses the plugin."
            findings.append(checks.warning("frontend", f"{detail} The command below turns them off."))
        commands = [_serve_command(host, model, flags, needs_rust) for host in hosts or (VLLM, SGLANG)]
    return Diagnosis(
        ok=all(finding.status != "failure" for finding in findings),
        hosts={host.name: version for host, version in hosts.items()},
        findings=findings,
        profile=profile,
        serve_commands=commands,
    )


def _serve_command(host: Host, model: str, flags: list[str], needs_rust: bool) -> str:
    if host is VLLM:
        return shlex.join(["vllm", "serve", model, *flags, *(_TEXT_ONLY if needs_rust else ())])
    return shlex.join(["sglang", "serve", "--model-path", model, *flags])
