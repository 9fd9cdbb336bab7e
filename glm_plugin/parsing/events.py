"""What the parser reports."""

from dataclasses import dataclass
from enum import StrEnum


# Not frozen: one is built for nearly every token, and freezing doubles that cost.
@dataclass(slots=True)
class Reasoning:
    text: str


@dataclass(slots=True)
class Content:
    text: str


@dataclass(slots=True)
class CallDelta:
    """A piece of the call numbered `index`."""

    index: int
    name: str | None
    """Set on a call's first delta only."""
    arguments: str
    """The next piece of the arguments' JSON text."""
    finished: bool | None = None
    """Set on a call's last delta only. If false, the joined arguments are not valid JSON."""


Event = Reasoning | Content | CallDelta


class ParserFinishedError(RuntimeError):
    """Text was fed after the final feed."""

    def __str__(self) -> str:
        return "this parser has had its final feed. Make a new one for each response."


class Repair(StrEnum):
    """A way in which the output departed from the format."""

    MISSING_KEY = "missing_key"
    MISSING_KEY_OPENER = "missing_key_opener"
    MISSING_KEY_CLOSER = "missing_key_closer"
    MISSING_VALUE_OPENER = "missing_value_opener"
    MISSING_VALUE_CLOSER = "missing_value_closer"
    MISSING_CALL_CLOSER = "missing_call_closer"
    MISSING_THINK_CLOSER = "missing_think_closer"
    STRAY_TAG = "stray_tag"
    STRAY_TEXT = "stray_text"
    DUPLICATE_KEY = "duplicate_key"
    PYTHON_LITERAL = "python_literal"
    QUOTED_VALUE = "quoted_value"
    ESCAPED_JSON = "escaped_json"
    MISFIT_VALUE = "misfit_value"
    UNREADABLE_CALL = "unreadable_call"
    SURPLUS_CALL = "surplus_call"
