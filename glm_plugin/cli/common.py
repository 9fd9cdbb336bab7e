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
_TOOL_ITEMS = ("additional_tools", "tool_search_output")


class CommandError(Exception):
    """The command cannot do its job. The message names the cause."""


@contextmanager
def reported_errors(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (CommandError, SchemaError, TemplateNotFoundError) as error:
        if as_json:
            typer.echo(json.dumps({"error": str(error)}))
        typer.echo(f"glm-plugin: {printable(str(error))}", err=True)
        raise typer.Exit(CANNOT_RUN) from None


def printable(text: str) -> str:
    """One line of someone else's text, with control characters escaped, so that a terminal only shows it."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def excerpt(text: str, length: int = 1000) -> str:
    """Someone else's text, fit for a report: its start and its end, with lone surrogates escaped."""
    if len(text) > length:
        text = f"{text[: length * 3 // 4]} [...] {text[-length // 4 :]}"
    return text.encode(errors="backslashreplace").decode()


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
    except json.JSONDecodeError as error:
        raise CommandError(f"{path} is not JSON or JSON Lines: {_described(error)}") from None
    except RecursionError:
        raise CommandError(f"{path} is nested too deeply to be read.") from None
    except ValueError as error:
        raise CommandError(f"{path} is not JSON or JSON Lines in Unicode: {error}.") from None
    if not values:
        raise CommandError(f"{path} is empty.")
    return values


def _described(error: json.JSONDecodeError) -> str:
    place, rest = f"line {error.lineno}, column {error.colno}", error.doc[error.pos : error.pos + 30]
    if rest.startswith("`"):
        return f"{place} has a Markdown fence. Remove it."
    if rest.startswith(("//", "/*", "#")):
        return f"{place} has a comment. Remove it."
    if re.match(r",\s*[]}]", error.doc[len(error.doc[: error.pos].rstrip().removesuffix(",")) :].lstrip()):
        return f"there is a comma before the closing bracket at {place}. Remove it."
    return f"{error.msg.removesuffix(' at')} at {place}, " + (
        f"before {rest!r}." if rest else "where it ends."
    )


def read_tools(path: Path) -> list[Any]:
    """The tool definitions in a file, as it spells them. `Toolset.from_definitions` reads and checks them.

    The file holds tools, requests of any of the three APIs, MCP listings or captures.
    """
    tools: list[Any] = []
    earlier: set[str] = set()
    for value in read_json_values(path):
        # Each request of a log repeats the tools of the one before.
        found = [(repr(tool), tool) for tool in _tools_in(unwrapped(value), path)]
        tools += [tool for spelling, tool in found if spelling not in earlier]
        earlier.update(spelling for spelling, _ in found)
    if not tools:
        raise CommandError(f"{path} holds no tools.")
    return tools


def unwrapped(value: Any) -> Any:
    """What a batch file's line, a JSON-RPC response or a data set's row carries. Anything else is itself."""
    if not isinstance(value, dict) or "name" in value or "function" in value:
        return value
    for envelope in ("body", "params", "result", "tool"):
        if isinstance(value.get(envelope), dict):
            return value[envelope]
    return value


def tools_of_request(request: dict[str, Any]) -> list[Any]:
    """Raises `ValueError` if they are not a list. A Responses request can also add tools in its input."""
    items = request["input"] if isinstance(request.get("input"), list) else []
    holders = [
        request,
        *(item for item in items if isinstance(item, dict) and item.get("type") in _TOOL_ITEMS),
    ]
    lists = [holder["tools"] for holder in holders if holder.get("tools") is not None]
    for tools in lists:
        if not isinstance(tools, list):
            raise ValueError(f'"tools" must be a list, not {tools!r:.40}')
    return [tool for tools in lists for tool in tools]


def _tools_in(value: Any, path: Path) -> list[Any]:
    # A namespace has `tools` too, but is itself one definition.
    if not isinstance(value, dict) or value.get("type") == "namespace":
        return [value]
    if value.keys().isdisjoint(("tools", "messages", "input")):
        return [value]
    try:
        return tools_of_request(value)
    except ValueError as error:
        raise CommandError(f"in {path}, {error}.") from None
