"""What the detectors need to know about their request, which sglang does not pass to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sglang.srt.environ import envs

from glm_plugin.grammar.choice import Choice
from glm_plugin.hosts.policy import GrammarPolicy
from glm_plugin.schema.toolset import Toolset
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import Start

_ATTRIBUTE = "_glm_turn"


@dataclass(slots=True)
class Turn:
    host_tools: list[Any]
    tools: Toolset
    """Empty if no call is to be parsed."""
    choice: Choice
    policy: GrammarPolicy
    vocabulary: Vocabulary | None
    splits_reasoning: bool
    """Whether a reasoning detector runs before the tool detector."""
    start: Start = Start.UNDECIDED
    has_format: bool = False
    """The answer is either calls or text in the client's format."""

    def __deepcopy__(self, _: object) -> "Turn":
        """A deep copy of the request must not copy the tokenizer."""
        return self

    def attach_to(self, request: Any) -> None:
        """As a private attribute, it follows copies of the request and stays out of its dumps."""
        request.__pydantic_private__[_ATTRIBUTE] = self


class TurnTools(list[Any]):
    """The tool list is all that reaches the tool detector, so the turn rides on it."""

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn.host_tools)
        self.turn = turn


def turn_of(request: object) -> Turn | None:
    turn: Turn | None = (getattr(request, "__pydantic_private__", None) or {}).get(_ATTRIBUTE)
    return turn


def strict_level() -> int | None:
    level = envs.SGLANG_TOOL_STRICT_LEVEL
    return int(level.get()) if level.is_set() else None


def toolset_of(tools: Iterable[Any], all_strict: bool = False) -> Toolset:
    functions = [tool.function for tool in tools]
    # The tools of `/parse_function_call` have no `strict`.
    return Toolset(
        [(f.name, f.parameters, all_strict or getattr(f, "strict", None) is True) for f in functions]
    )
