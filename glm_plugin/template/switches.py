"""The ways in which clients spell GLM's two template switches, in one table."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Spelling(NamedTuple):
    argument: str
    """The template's own name for the switch."""
    path: tuple[str, ...]
    """Where a request's body has it."""
    read: Callable[[Any], bool | None]
    """None for a value that says nothing."""


def _boolean(value: object) -> bool | None:
    return value if isinstance(value, bool) else None


def wants_thinking(value: object) -> bool | None:
    """A `thinking` field is a boolean, or an object with a type, as Z.ai and Anthropic write it."""
    if not isinstance(value, Mapping):
        return _boolean(value)
    return {"enabled": True, "adaptive": True, "disabled": False}.get(str(value.get("type")))


def _clears_thinking(edits: object) -> bool | None:
    """Anthropic's edit keeps the last turn's thinking by default. GLM can keep only that, or all of it."""
    for edit in edits if isinstance(edits, list) else ():
        if isinstance(edit, Mapping) and str(edit.get("type")).startswith("clear_thinking"):
            keep = edit.get("keep")
            return keep is None or (isinstance(keep, Mapping) and keep.get("value") == 1)
    return None


# For each argument, the first spelling that says something counts.
SPELLINGS = (
    Spelling("enable_thinking", ("chat_template_kwargs", "enable_thinking"), _boolean),
    Spelling("enable_thinking", ("chat_template_kwargs", "thinking"), wants_thinking),
    Spelling("enable_thinking", ("thinking",), wants_thinking),
    Spelling("enable_thinking", ("reasoning", "enabled"), _boolean),
    Spelling("clear_thinking", ("chat_template_kwargs", "clear_thinking"), _boolean),
    Spelling("clear_thinking", ("thinking", "clear_thinking"), _boolean),
    Spelling("clear_thinking", ("context_management", "edits"), _clears_thinking),
)


def switches_in(body: object) -> dict[str, bool]:
    """The template arguments that a request of any of the three APIs asks for."""
    switches: dict[str, bool] = {}
    for argument, path, read in SPELLINGS:
        value = body
        for name in path:
            value = value.get(name) if isinstance(value, Mapping) else None
        if value is not None and (is_on := read(value)) is not None:
            switches.setdefault(argument, is_on)
    return switches
