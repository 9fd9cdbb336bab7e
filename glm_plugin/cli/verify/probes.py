"""The requests to send, and what each should bring back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glm_plugin.cli.common import CommandError, read_json_values, tools_of_request, unwrapped
from glm_plugin.cli.verify.apis.base import Api, ApiName, Conversation, EarlierTurn, Request

_TEXT = {"type": "string"}
MARKED_FILE = """OPEN, CLOSE = "<tool_call>", "</tool_call>"
VALUE_END = "</arg_value>"
print("<think>" + OPEN + "</think>")"""
REFERENCE = "ZK4821"
_FORCING_CHOICES = ("required", "function", "custom", "any", "tool")


@dataclass(frozen=True)
class Expected:
    min_calls: int = 1
    may_call: bool = True
    exact_argument: tuple[str, str] | None = None
    """A key of each call, and the text that it must hold."""
    answer: str | None = None
    """If set, the reply must have an answer, and the answer must hold this text."""


@dataclass(frozen=True)
class Probe:
    kind: str
    api: Api
    request: Request
    expected: Expected
    number: int | None = None
    """A replayed request's place in its file, from 1."""

    @property
    def check(self) -> str:
        name = f"{self.kind}, {'streamed' if self.request.get('stream') else 'whole'}"
        return name if self.api.name is ApiName.CHAT else f"{self.api.name}: {name}"


def _tool(name: str, description: str, properties: dict[str, Any], required: list[str], **fields: Any) -> Any:
    parameters = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    return {"name": name, "description": description, "parameters": parameters, **fields}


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


def _cases() -> dict[str, tuple[Conversation, Expected]]:
    weather = _tool("get_weather", "Get a forecast.", {"city": _TEXT, "days": {"type": "integer"}}, ["city"])
    clock = _tool("current_time", "Get the current time.", {}, [])
    write = _tool("write_file", "Write a file.", {"path": _TEXT, "content": _TEXT}, ["path", "content"])
    booking = _tool("find_booking", "Find the user's booking.", {"city": _TEXT}, ["city"])
    trip = "Plan my weekend trip. First collect my preferences: three questions, each with four choices."
    lookup = EarlierTurn(
        "The user wants the reference, so I will look up the booking.",
        {"city": "Porto"},
        f"One booking in Porto, with the reference {REFERENCE}.",
    )
    return {
        "call": (Conversation("Get the 3-day forecast for Porto.", weather), Expected()),
        "preferences": (Conversation(trip, _preferences()), Expected()),
        "strict preferences": (Conversation(trip, _preferences(strict=True)), Expected()),
        "parallel calls": (
            Conversation("Get the forecasts for Oslo and Lima, with both calls in this turn.", weather),
            Expected(min_calls=2),
        ),
        "no arguments": (Conversation("What time is it? Use the tool.", clock), Expected()),
        "markers in a file": (
            Conversation(f"Write exactly these three lines to tags.py:\n\n```\n{MARKED_FILE}\n```", write),
            Expected(exact_argument=("content", MARKED_FILE)),
        ),
        "plain answer": (
            Conversation("What is 17 times 3? Answer without a tool.", weather),
            Expected(min_calls=0, may_call=False, answer=""),
        ),
        "second turn": (
            Conversation("What is the reference of my booking in Porto?", booking, lookup),
            Expected(min_calls=0, may_call=False, answer=REFERENCE),
        ),
    }


def built_in_probes(apis: Sequence[Api]) -> list[Probe]:
    return [
        Probe(kind, api, {**api.request(conversation), "stream": stream}, expected)
        for api in apis
        for kind, (conversation, expected) in _cases().items()
        for stream in (False, True)
    ]


def replayed_probes(path: Path, apis: Sequence[Api]) -> list[Probe]:
    """The user's own requests, bare or as the lines of a batch file."""
    probes = []
    for number, line in enumerate(read_json_values(path), 1):
        request = unwrapped(line)
        try:
            api = _api_of(request, line, apis)
            expected = _expected_of(request)
        except ValueError as error:
            raise CommandError(f"request {number} in {path}: {error}.") from None
        probes.append(Probe("replay", api, request, expected, number))
    return probes


def _api_of(request: object, line: Any, apis: Sequence[Api]) -> Api:
    takers = [api for api in apis if isinstance(request, dict) and api.takes(request)]
    if not takers:
        names = " or ".join(api.name for api in apis)
        raise ValueError(f"it is not a {names} request, with a list of messages or an input")
    # OpenAI's batch files name the endpoint, and Anthropic's put the request under `params`.
    endpoint = "messages" if "params" in line else str(line.get("url"))
    return next((api for api in takers if endpoint.endswith(api.path)), takers[0])


def _expected_of(request: Request) -> Expected:
    """A call is demanded only where `tool_choice` forces one, in any API's words."""
    choice = request.get("tool_choice")
    if isinstance(choice, dict):
        allowed = choice.get("allowed_tools", choice)
        choice = (isinstance(allowed, dict) and allowed.get("mode")) or choice.get("type")
    return Expected(int(choice in _FORCING_CHOICES), bool(tools_of_request(request)) and choice != "none")
