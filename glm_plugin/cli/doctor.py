import contextlib
import shlex
import sys
from typing import Annotated

import typer
from pydantic import BaseModel

from glm_plugin.cli import findings as checks
from glm_plugin.cli.common import AsJson, Revision, printable, reported_errors
from glm_plugin.cli.findings import Finding
from glm_plugin.cli.serve_command import ServeCommand
from glm_plugin.hosts.host import Host
from glm_plugin.hosts.sglang.seams import HOST as SGLANG
from glm_plugin.hosts.vllm.seams import HOST as VLLM
from glm_plugin.template.profile import TemplateProfile, profile_template
from glm_plugin.template.source import TemplateNotFoundError, load_template

_PROGRAMS = {VLLM: ["vllm", "serve"], SGLANG: ["sglang", "serve", "--model-path"]}


class Diagnosis(BaseModel):
    ok: bool
    hosts: dict[str, str]
    findings: list[Finding]
    profile: TemplateProfile | None
    serve_commands: list[str]
    tips: list[str]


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
    with reported_errors(as_json):
        # `model` is only the first word that Typer does not know, and may be a flag.
        command = ServeCommand.read([model, *context.args] if model else context.args)
    # The hosts log to standard output when they are imported.
    with contextlib.redirect_stdout(sys.stderr):
        diagnosis = _diagnose(command, chat_template, revision)
    if as_json:
        typer.echo(diagnosis.model_dump_json(indent=2))
    else:
        for finding in diagnosis.findings:
            colour = {"ok": "green", "warning": "yellow", "failure": "red"}[finding.status]
            status = typer.style(finding.status.ljust(8), fg=colour)
            typer.echo(f"{status}{finding.subject}: {printable(finding.detail)}")
        typer.echo("\nThe plugin will work." if diagnosis.ok else "\nThe plugin would not work.")
        for line in diagnosis.serve_commands:
            typer.echo(f"Serve with: {line}")
        for tip in diagnosis.tips:
            typer.echo(f"Tip: {tip}")
    raise typer.Exit(0 if diagnosis.ok else 1)


def _diagnose(command: ServeCommand, chat_template: str | None, revision: str | None) -> Diagnosis:
    model = command.model
    hosts = {host: version for host, version in ((VLLM, VLLM.version), (SGLANG, SGLANG.version)) if version}
    findings = [finding for host in hosts for finding in checks.of_host(host)]
    if not hosts:
        findings.append(
            checks.failure("host", "Neither vLLM nor sglang is installed. Install the plugin beside one.")
        )
    likely_hosts = list(hosts) or [VLLM, SGLANG]
    for host in likely_hosts:
        findings += checks.of_bypasses(host)
    findings += checks.of_settings(command)
    findings += checks.of_parsers(command, likely_hosts)
    for host in hosts:
        findings += checks.of_fastokens(host, command)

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
        flags = ["--chat-template", chat_template] if chat_template else []
        flags += ["--revision", revision] if revision else []
        commands = [
            shlex.join(
                [*_PROGRAMS[host], model, *_with_tool_parser(command, host, profile.tool_call_parser), *flags]
            )
            for host in likely_hosts
        ]
    return Diagnosis(
        ok=all(finding.status != "failure" for finding in findings),
        hosts={host.name: version for host, version in hosts.items()},
        findings=findings,
        profile=profile,
        serve_commands=commands,
        tips=[tip for host in hosts for tip in checks.tips(host, command)],
    )


def _with_tool_parser(command: ServeCommand, host: Host, parser: str) -> list[str]:
    """The user's flags, with `parser` unless they already name one of the plugin's."""
    if command.value("--tool-call-parser") in checks.TOOL_PARSERS[host]:
        return list(command.flags)
    return ["--tool-call-parser", parser, *command.without("--tool-call-parser").flags]
