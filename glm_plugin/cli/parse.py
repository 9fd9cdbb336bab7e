import json
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from glm_plugin import api
from glm_plugin.cli.common import CommandError, read_tools, reported_errors
from glm_plugin.wire import CALL, STOPS, Start

_STOP_TOKEN = re.compile(rf"(?:{'|'.join(map(re.escape, STOPS))})\s*\Z")


def parse(
    tools: Annotated[
        Path | None, typer.Option(help="The request, or its tools, as JSON or JSON Lines.", metavar="FILE")
    ] = None,
    start: Annotated[
        Start,
        typer.Option(help="Where the prompt left the model: answer with thinking off, undecided on GLM-4.6."),
    ] = Start.REASONING,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line, and errors as JSON too.")] = False,
) -> None:
    """Parse raw model output from standard input, and print the message and its repairs as JSON.

    Example: glm-plugin parse --tools tools.json < output.txt
    """
    with reported_errors(as_json):
        definitions = read_tools(tools) if tools else []
        try:
            text = _STOP_TOKEN.sub("", sys.stdin.buffer.read().decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise CommandError(f"standard input is not UTF-8: {error}.") from None
        message = api.parse(text, definitions, prompt=start)
    if CALL in text and not definitions:
        typer.echo("Note: with no --tools, call markup is text, as it is on a server.", err=True)
    calls = [
        {
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
            "finished": call.finished,
        }
        for call in message.tool_calls
    ]
    result = {
        "reasoning": message.reasoning,
        "content": message.content,
        "tool_calls": calls,
        "repairs": message.repairs,
    }
    typer.echo(json.dumps(result, ensure_ascii=False, indent=None if as_json else 2))
