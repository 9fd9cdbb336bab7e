"""The rule for a whole turn: reasoning, and then prose and calls as the tool choice allows."""

from collections.abc import Callable
from typing import NamedTuple

from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.free_text import FreeText
from glm_plugin.grammar.rules import EMPTY, Rules
from glm_plugin.wire import THINK, Start


class Calls(NamedTuple):
    """Alternatives for one call of any tool."""

    closed: list[str]
    unclosed: list[str]
    """Without `</tool_call>`, which only the end of the turn may follow."""


def whole_turn(rules: Rules, text: FreeText, calls: Calls, choice: Choice, start: Start) -> str:
    def answer(may_open_thought: bool) -> str:
        if choice.required:
            return _calls_only(rules, calls, choice.parallel)
        return _prose_and_calls(rules, text, calls, choice.parallel, may_open_thought)

    return _after_thought(rules, text, start, answer, may_end_in_thought=True)


def before_formatted_answer(rules: Rules, text: FreeText, start: Start) -> str:
    """All that precedes an answer in the client's format: the reasoning, and the newline of GLM-4.6."""
    gap = EMPTY if start is Start.CONTINUATION else rules.regex("(\n|)")
    return _after_thought(rules, text, start, lambda _: gap, may_end_in_thought=False)


def _after_thought(
    rules: Rules, text: FreeText, start: Start, answer: Callable[[bool], str], may_end_in_thought: bool
) -> str:
    """`answer` is told whether it stands where `<think>` would open the reasoning."""
    if not start.may_reason:
        return answer(False)
    ways = [f"{text.thought()} {answer(False)}"]
    if may_end_in_thought and (abandoned := text.abandoned_thought()):
        ways.append(abandoned)
    thinking = rules.choice(ways)
    if start is Start.REASONING:
        return thinking
    return f"{_blank_lines(rules)} {rules.token(THINK)} {thinking} | {answer(True)}"


def _calls_only(rules: Rules, calls: Calls, parallel: bool) -> str:
    gap = _blank_lines(rules)
    last = rules.choice(calls.unclosed + [f"{call} {gap}" for call in calls.closed])
    return f"{gap} ({rules.choice(calls.closed)} {gap})* {last}" if parallel else f"{gap} {last}"


def _prose_and_calls(
    rules: Rules, text: FreeText, calls: Calls, parallel: bool, may_open_thought: bool
) -> str:
    opening = text.prose(may_open_thought)
    if not calls.closed:
        return opening
    call = rules.choice(calls.closed)
    if parallel:
        return f"{opening} ({call} {text.prose()})* {rules.choice([EMPTY, *calls.unclosed])}"
    # After the one call not even a mention may follow, since its opener could be a second call's.
    return f"{opening} {rules.choice([EMPTY, *calls.unclosed, f'{call} {text.words()}'])}"


def _blank_lines(rules: Rules) -> str:
    return rules.regex("(\n\n?|)")
