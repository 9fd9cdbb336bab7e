"""What the commands share: `--json`, errors, and reading the user's files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from glm_plugin.schema.limits import SchemaError
from glm_plugin.template.source import TemplateNotFoundError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for errors too.")]
Revision = Annotated[str | None, typer.Option(help="The branch, tag or commit of a hub id.")]
CANNOT_RUN = 2
MAX_FILE_BYTES = 512 * 1024 * 1024
_NEXT_VALUE = re.compile(r"\S")


class CommandError(Exception):
    """The command cannot do its job. The message names the cause."""


@contextmanager
def reported_errors(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (CommandError, SchemaError, TemplateNotFoundError) as error:
        if as_json:
            typer.echo(json.dumps({"error": str(error)}))
        typer.echo(f"glm-plugin: {error}", err=True)
        raise typer.Exit(CANNOT_RUN) from None


def read_json_values(path: Path) -> list[Any]:
    """The values in a JSON or JSON Lines file. A list stands for its items."""
    values: list[Any] = []
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CommandError(f"{path} is larger than the limit of {MAX_FILE_BYTES} bytes.")
        data = path.read_bytes()
        text, end, decoder = data.decode(json.detect_encoding(data)), 0, json.JSONDecoder()
        while start := _NEXT_VALUE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values += value if isinstance(value, list) else [value]
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise CommandError(f"{path} is not JSON or JSON Lines in Unicode: {error}.") from None
    if not values:
        raise CommandError(f"{path} is empty.")
    return values
