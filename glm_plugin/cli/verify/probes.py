"""The requests to send, and what each should bring back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glm_plugin.cli.common import CommandError, read_json_values

_TEXT = {"type": "string"}
MARKED_FILE = """OPEN, CLOSE = "<tool_call>", "</tool_call>"
VALUE_END = "</arg_value>"
print("<think>" + OPEN + "</think>")"""


@dataclass(frozen=True)
class Probe:
    check: str
    request: dict[str, Any]
    min_calls: int = 1
    may_call: bool = True
    exact_argument: tuple[str, str] | None = None
    """A key of the first call, and the text that it must hold."""


def _tool(name: str, description: str, properties: dict[str, Any], required: list[str], **fields: Any) -> Any:
    parameters = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters, **fields},
    }


def _preferences(**fields: Any) -> Any:
    """A required key after a bulky optional one, which is the key that GLM tends to drop."""
    item = {
        "type": "object",
        "properties": {
            "prompt": {**_TEXT, "description": "The question to ask."},
            "choices": {"type": "array", "items": _TEXT, "description": "Answers to offer."},
            "tag": {**_TEXT, "description": "A one-word label."},
        },
        "required": ["prompt", "tag"],
    }
    items = {"items": {"type": "array", "items": item}}
    return _tool("collect_preferences", "Ask the user some questions.", items, ["items"], **fields)


def built_in_probes() -> list[Probe]:
    weather = _tool("get_weather", "Get a forecast.", {"city": _TEXT, "days": {"type": "integer"}}, ["city"])
    clock = _tool("current_time", "Get the current time.", {}, [])
    write = _tool("write_file", "Write a file.", {"path": _TEXT, "content": _TEXT}, ["path", "content"])
    trip = "Plan my weekend trip. First collect my preferences: three questions, each with four choices."
    cases: list[tuple[str, str, Any, dict[str, Any]]] = [
        ("call", "Get the 3-day forecast for Porto.", weather, {}),
        ("preferences", trip, _preferences(), {}),
        ("strict preferences", trip, _preferences(strict=True), {}),
        (
            "parallel calls",
            "Get the forecasts for Oslo and Lima, with both calls in this turn.",
            weather,
            {"min_calls": 2},
        ),
        ("no arguments", "What time is it? Use the tool.", clock, {}),
        (
            "markers in a file",
            f"Write exactly these three lines to tags.py:\n\n```\n{MARKED_FILE}\n```",
            write,
            {"exact_argument": ("content", MARKED_FILE)},
        ),
        (
            "plain answer",
            "What is 17 times 3? Answer without a tool.",
            weather,
            {"min_calls": 0, "may_call": False},
        ),
    ]
    return [
        Probe(
            f"{check}, {'streamed' if stream else 'whole'}",
            {"messages": [{"role": "user", "content": question}], "tools": [tool], "stream": stream},
            **expected,
        )
        for check, question, tool, expected in cases
        for stream in (False, True)
    ]


def replayed_probes(path: Path) -> list[Probe]:
    """Chat Completions requests, bare or as the `body` of a batch file's lines."""
    probes = []
    for number, value in enumerate(read_json_values(path), 1):
        request = value.get("body", value) if isinstance(value, dict) else None
        if not isinstance(request, dict) or not isinstance(request.get("messages"), list):
            raise CommandError(f"request {number} in {path} has no list of messages.")
        choice = request.get("tool_choice")
        is_forced = choice == "required" or (isinstance(choice, dict) and choice.get("type") == "function")
        check = f"replay, {'streamed' if request.get('stream') else 'whole'}"
        probes.append(Probe(check, request, int(is_forced), bool(request.get("tools")) and choice != "none"))
    return probes
