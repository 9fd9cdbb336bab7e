from typing import Annotated

import typer

from glm_plugin import __version__
from glm_plugin.cli.check import check
from glm_plugin.cli.detect import detect
from glm_plugin.cli.doctor import doctor
from glm_plugin.cli.parse import parse
from glm_plugin.cli.verify.command import verify

# Typer's own tracebacks would print local variables, and one of them may be an API key.
app = typer.Typer(
    help="Check that GLM tool calls work on vLLM and sglang.\n\nExample: glm-plugin doctor zai-org/GLM-4.7",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"glm-plugin {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


app.command()(check)
app.command()(detect)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(doctor)
app.command()(parse)
app.command()(verify)
