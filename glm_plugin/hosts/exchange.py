"""A host's request as a `Turn`, and how that reaches the parsers, to which the hosts do not pass it."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from glm_plugin.grammar.choice import Choice, read_tool_choice
from glm_plugin.hosts.reporting import NATURAL_END, Ending, Response, report_response
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn

_ATTRIBUTE = "_glm_exchange"


@dataclass(slots=True)
class Exchange:
    """One request on its way through a server."""

    turn: Turn
    request_id: str = ""
    response: Response | None = None
    """The choice that the host is at. Its parsers and its serving layer tell each other nothing of it."""
    ending: Ending = NATURAL_END
    """How that choice ended, once it has."""

    def finish(self, logger: logging.Logger, response: Response, ending: Ending) -> None:
        """Call once for each choice, after its final feed."""
        self.response, self.ending = response, ending
        report_response(logger, self.request_id, response, ending)

    def __deepcopy__(self, _: object) -> "Exchange":
        """A deep copy of the request must not copy the cached schemas."""
        return self

    def attach_to(self, request: Any) -> None:
        """As a private attribute, it follows copies of the request and stays out of its dumps."""
        private = {**(request.__pydantic_private__ or {}), _ATTRIBUTE: self}
        object.__setattr__(request, "__pydantic_private__", private)


def exchange_of(request: object) -> Exchange | None:
    exchange: Exchange | None = (getattr(request, "__pydantic_private__", None) or {}).get(_ATTRIBUTE)
    return exchange


def toolset_of(tools: Iterable[Any], all_strict: bool = False) -> Toolset:
    """`tools` are a host's function tools, in the form of Chat Completions or of Responses."""
    functions = [getattr(tool, "function", tool) for tool in tools]
    # The tools of sglang's `/parse_function_call` have no `strict`.
    return Toolset(
        [(f.name, f.parameters, getattr(f, "strict", None) is True) for f in functions], all_strict
    )


def choice_of(tool_choice: Any, parallel_tool_calls: bool | None) -> Choice:
    """Raises `SchemaError` for a choice that names no function."""
    asked = tool_choice or "auto"
    plain = asked if isinstance(asked, str | dict) else asked.model_dump(exclude_none=True)
    return read_tool_choice(plain, parallel_tool_calls is not False)
