"""The file that a server saves for a faulty response, and that `glm-plugin parse` replays.

Every later release must open these files, so the format is spelled out here and follows no other class.
A new field needs a default that gives older files their old meaning. Any other change needs a new
`VERSION`, and code that reads the old ones. Readers ignore fields that they do not know.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from glm_plugin.grammar.choice import Choice
from glm_plugin.parsing.parser import Parser
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from glm_plugin.wire import Quoting, Start

FORMAT = "glm-plugin-capture"
VERSION = 1


class CaptureError(ValueError):
    """A file is not a capture that this release can read."""


@dataclass(frozen=True)
class CapturedTool:
    name: str
    parameters: Any
    strict: bool


@dataclass(frozen=True)
class CapturedChoice:
    required: bool
    allowed: tuple[str, ...] | None
    parallel: bool


@dataclass(frozen=True)
class Faults:
    """What the parser met in one response."""

    repairs: list[str]
    unfinished_calls: int
    unknown_tools: int

    @classmethod
    def met_by(cls, parser: Parser) -> "Faults":
        reader = parser.reader
        return cls([repair.value for repair in parser.repairs], len(reader.unfinished), reader.unknown)

    @property
    def kinds(self) -> list[str]:
        counts = {"unfinished_call": self.unfinished_calls, "unknown_tool": self.unknown_tools}
        return [*dict.fromkeys(self.repairs), *(kind for kind, count in counts.items() if count)]


@dataclass(frozen=True, kw_only=True)
class Capture:
    format: str = FORMAT
    version: int = VERSION
    time: str
    request_id: str
    versions: dict[str, str]
    """Of the plugin, the host and xgrammar."""
    faults: Faults

    output: str
    """As the parser received it: without the stop token or the stop string."""
    cut: bool
    stop_string: str

    start: Start
    quoting: Quoting
    has_format: bool
    splits_reasoning: bool
    drops_controls: bool
    choice: CapturedChoice
    all_strict: bool
    tools: list[CapturedTool]

    @classmethod
    def of(
        cls,
        turn: Turn,
        output: str,
        *,
        cut: bool,
        stop_string: str,
        faults: Faults,
        request_id: str,
        versions: dict[str, str],
    ) -> "Capture":
        return cls(
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            request_id=request_id,
            versions=versions,
            faults=faults,
            output=output,
            cut=cut,
            stop_string=stop_string,
            start=turn.start,
            quoting=turn.quoting,
            has_format=turn.has_format,
            splits_reasoning=turn.splits_reasoning,
            drops_controls=turn.drops_controls,
            choice=CapturedChoice(turn.choice.required, turn.choice.allowed, turn.choice.parallel),
            all_strict=turn.tools.all_strict,
            tools=[CapturedTool(*tool) for tool in turn.tools],
        )

    @classmethod
    def read(cls, value: object) -> "Capture":
        """`value` is the file's decoded JSON. Raises `CaptureError`."""
        if not isinstance(value, dict) or value.get("format") != FORMAT:
            raise CaptureError(f'it is not a capture, which has "format": "{FORMAT}"')
        version = value.get("version")
        if version != VERSION:
            raise CaptureError(
                f"its format has the version {version!r:.20}, and this release of glm-plugin reads "
                f"version {VERSION}. Use the release that wrote it, or a later one"
            )
        try:
            return TypeAdapter(cls).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]
            raise CaptureError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None

    def turn(self) -> Turn:
        tools = [(tool.name, tool.parameters, tool.strict) for tool in self.tools]
        return Turn(
            tools=Toolset(tools, self.all_strict),
            choice=Choice(self.choice.required, self.choice.allowed, self.choice.parallel),
            start=self.start,
            quoting=self.quoting,
            has_format=self.has_format,
            splits_reasoning=self.splits_reasoning,
            drops_controls=self.drops_controls,
        )

    def as_bytes(self) -> bytes:
        """JSON in UTF-8. A lone surrogate, which has no UTF-8 form, becomes its JSON escape."""
        return json.dumps(self, default=vars, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
