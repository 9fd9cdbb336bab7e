from typing import Annotated

import typer

from glm_plugin import api
from glm_plugin.cli.common import AsJson, Revision, reported_errors


def detect(
    path: Annotated[str, typer.Argument(help="A model folder, a hub id or a template file.")],
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Render a chat template and print the parsers that it needs.

    Example: glm-plugin detect zai-org/GLM-4.7 --json
    """
    with reported_errors(as_json):
        profile = api.detect(path, revision=revision)
    if as_json:
        typer.echo(profile.model_dump_json(indent=2))
    else:
        typer.echo(f"Template: {profile.describe()}")
        if profile.is_glm:
            typer.echo(f"--tool-call-parser {profile.tool_call_parser}")
    for warning in profile.warnings:
        typer.echo(f"Warning: {warning}", err=True)
