import typer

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
app.command()(detect)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(doctor)
app.command()(parse)
app.command()(verify)
