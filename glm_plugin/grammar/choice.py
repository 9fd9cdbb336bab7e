"""What a request lets the model do with its tools."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glm_plugin.schema.limits import SchemaError


@dataclass(frozen=True, slots=True)
class Choice:
    required: bool = False
    """The turn is calls and nothing else."""
    allowed: tuple[str, ...] | None = None
    """The names that may be called. None for all."""
    parallel: bool = True


def read_tool_choice(choice: str | Mapping[str, Any], parallel: bool) -> Choice:
    """`tool_choice` as Chat Completions or Responses writes it."""
    if choice in ("auto", "required", "none"):
        return Choice(choice == "required", () if choice == "none" else None, parallel)
    if isinstance(choice, Mapping) and choice.get("type") == "allowed_tools":
        allowed = choice.get("allowed_tools", choice)
        if isinstance(allowed, Mapping) and isinstance(allowed.get("tools"), list):
            names = tuple(name for tool in allowed["tools"] if (name := _name_in(tool)))
            return Choice(allowed.get("mode") == "required", names, parallel)
    elif name := _name_in(choice):
        return Choice(True, (name,), False)
    raise SchemaError(
        f"tool_choice must be auto, required, none, a tool or allowed_tools, not {choice!r:.80}."
    )


def _name_in(tool: object) -> str | None:
    if not isinstance(tool, Mapping):
        return None
    function = tool.get("function") or tool
    name = function.get("name") if isinstance(function, Mapping) else None
    # A hosted tool, such as an MCP server's, has a name too, but is not among the request's functions.
    return name if isinstance(name, str) and tool.get("type", "function") in ("function", "custom") else None
