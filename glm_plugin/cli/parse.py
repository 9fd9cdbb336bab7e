import json
import re
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from glm_plugin import __version__
from glm_plugin.capture import Capture, CaptureError, Faults
from glm_plugin.cli.common import (
    CommandError,
    excerpt,
    printable,
    read_json_values,
    read_tools,
    reported_errors,
)
from glm_plugin.cli.mask import first_refusal
from glm_plugin.cli.validation import faults_in_arguments
from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.parsing.parser import Message, ToolCall
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from glm_plugin.wire import CALL, STOPS, Quoting, Start

_STOP_TOKEN = re.compile(rf"(?:{'|'.join(map(re.escape, STOPS))})\s*\Z")


class _Output(NamedTuple):
    turn: Turn
    text: str
    cut: bool
    stop_string: str = ""


def parse(
    file: Annotated[
        Path | None, typer.Argument(help="A capture to replay. Without one, standard input is read.")
    ] = None,
    tools: Annotated[
        Path | None, typer.Option(help="The request, or its tools, as JSON or JSON Lines.", metavar="FILE")
    ] = None,
    start: Annotated[
        Start | None,
        typer.Option(
            help="Where the prompt left the model: reasoning by default, answer with thinking off, "
            "undecided on GLM-4.6."
        ),
    ] = None,
    tool_choice: Annotated[
        str | None, typer.Option(help="auto, the default, or required, or a tool's name.", metavar="CHOICE")
    ] = None,
    quoting: Annotated[
        Quoting | None, typer.Option(help="Which markers the conversation showed as data: none by default.")
    ] = None,
    cut: Annotated[bool, typer.Option("--cut", help="A limit or a stop string ended the output.")] = False,
    no_grammar: Annotated[
        bool, typer.Option("--no-grammar", help="Skip the grammar's verdict, which loads xgrammar.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line, and errors as JSON too.")] = False,
) -> None:
    """Parse a capture or raw model output, and print the message, its repairs and its faults as JSON.

    Example: glm-plugin parse --tools tools.json < output.txt
    """
    with reported_errors(as_json):
        if file and (tools or start or tool_choice or quoting or cut):
            raise CommandError(
                "a capture holds its own tools and settings. To use those options, pass raw output on "
                "standard input instead."
            )
        capture = _read_capture(file) if file else None
        if capture:
            output = _Output(capture.turn(), capture.output, capture.cut, capture.stop_string)
        else:
            output = _Output(_turn_of(tools, start, tool_choice, quoting), _read_standard_input(), cut)
        parser = output.turn.parser()
        message = parser.parse(output.text, output.cut, output.stop_string)
        result = _described(message, output.turn)
        if not no_grammar and (verdict := _grammar_verdict(output, message)):
            result["grammar"] = verdict
    if capture:
        _note_if_read_otherwise(capture, Faults.met_by(parser))
    elif not output.text.strip():
        _note("standard input was empty.")
    elif CALL in output.text and not tools:
        _note("with no --tools, call markup is text, as it is on a server.")
    lines = json.dumps(result, ensure_ascii=False, indent=None if as_json else 2)
    typer.echo(lines.encode(errors="backslashreplace"))


def _read_capture(file: Path) -> Capture:
    advice = "Pass raw output on standard input."
    try:
        first, *others = read_json_values(file)
    except CommandError as error:
        raise CommandError(f"{error} FILE must be a capture. {advice}") from None
    if others:
        raise CommandError(f"{file} holds {len(others) + 1} values, and a capture is one.")
    try:
        return Capture.read(first)
    except CaptureError as error:
        raise CommandError(f"cannot replay {file}: {error}.") from None


def _turn_of(tools: Path | None, start: Start | None, choice: str | None, quoting: Quoting | None) -> Turn:
    toolset = Toolset.from_definitions(read_tools(tools) if tools else [])
    _ = toolset.checked
    if choice not in (None, "auto", "required", *toolset.names):
        raise CommandError(f"--tool-choice must be auto, required or a tool's name, not {choice!r}.")
    asked = {"name": choice} if choice and choice not in ("auto", "required") else choice or "auto"
    return Turn(toolset, read_tool_choice(asked, True), start or Start.REASONING, quoting or Quoting.NONE)


def _read_standard_input() -> str:
    try:
        return _STOP_TOKEN.sub("", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise CommandError(f"standard input is not UTF-8: {error}.") from None


def _described(message: Message, turn: Turn) -> dict[str, Any]:
    calls = []
    for call in message.tool_calls:
        function = {"name": call.name, "arguments": call.arguments}
        calls.append({"type": "function", "function": function, "finished": call.finished})
        if faults := _faults_in(call, turn.tools):
            calls[-1]["faults"] = [excerpt(fault) for fault in faults]
    return {
        "reasoning": message.reasoning if turn.splits_reasoning else "",
        "content": message.content if turn.splits_reasoning else message.reasoning + message.content,
        "tool_calls": calls,
        "repairs": message.repairs,
    }


def _faults_in(call: ToolCall, tools: Toolset) -> list[str]:
    if call.name not in tools.names:
        return ["no tool has this name"]
    if not call.finished:
        return []
    # Where tools share a name, a call is right if it fits any of them.
    schemas = [schema for name, schema, _ in tools if name == call.name]
    return min((faults_in_arguments(call.arguments, schema) for schema in schemas), key=len)


def _grammar_verdict(output: _Output, message: Message) -> dict[str, Any] | None:
    turn = output.turn
    if not turn.tools.names:
        return None
    if turn.has_format and not turn.choice.required and not message.tool_calls:
        _note("the answer falls under the client's own format, which a capture does not keep.")
        return None
    if not find_spec("xgrammar"):
        _note("run this beside a host, or install xgrammar, to see whether the grammar allows the text.")
        return None
    try:
        refusal = first_refusal(turn, output.text, output.cut)
    except (SchemaError, ImportError, RuntimeError) as error:  # xgrammar raises the last.
        _note(f"the grammar could not be built, so it gives no verdict: {excerpt(str(error))}")
        return None
    return {"allowed": refusal is None, **(refusal._asdict() if refusal else {})}


def _note_if_read_otherwise(capture: Capture, faults: Faults) -> None:
    met = capture.faults
    if Counter(met.repairs) != Counter(faults.repairs) or set(met.kinds) != set(faults.kinds):
        _note(
            f"glm-plugin {__version__} reads this otherwise than the server, where glm-plugin "
            f"{capture.versions.get('glm-plugin')} met {', '.join(met.kinds)}."
        )


def _note(text: str) -> None:
    typer.echo(f"Note: {printable(text)}", err=True)
