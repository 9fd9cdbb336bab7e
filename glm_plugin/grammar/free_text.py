"""Rules for the three kinds of free text: reasoning, prose and raw values.

A mask helps only if it refuses the first wrong token, while the right one is still open. So a
marker in free text is refused as a slip, unless the conversation has shown it as data. Where it
is data, a slip can go unnoticed, and the model gets a way to end its turn from inside the text.
"Free text" in docs/grammar.md has the rules as a table.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from glm_plugin import wire
from glm_plugin.grammar.markers import Markers
from glm_plugin.grammar.rules import EMPTY, Rules, literal
from glm_plugin.wire import (
    ARGUMENT_MARKERS,
    ASSISTANT,
    CALL,
    CALL_END,
    CALL_MARKERS,
    KEY,
    KEY_END,
    THINK,
    THINK_END,
    VALUE,
    VALUE_END,
    Quoting,
)

_DATA = {Quoting.NONE: (), Quoting.CALL_TAGS: (CALL, CALL_END), Quoting.ALL: (*CALL_MARKERS, ASSISTANT)}
# If a value could hold these, a missing `</arg_value>` would merge two calls into it.
_NEXT_CALL = (CALL_END + CALL, CALL_END + "\n" + CALL)
# What stands before a tag that prose only mentions: a space, an opening quote or bracket, or Chinese text.
_LEAD = "[ `\"'(*/\u201c\u300c\uff08\u3001\u4e00-\u9fff]"


class RawValue(NamedTuple):
    """The rules of a raw value, for the three forms of its member."""

    more: str
    """Any string with its closer."""
    last: str
    """That, or else `abandoned`."""
    abandoned: str
    """A string that lacks its closer and ends the turn in `</tool_call>`."""


class FreeText:
    """Rules are written when first used, since each kind of text costs a scan of the vocabulary."""

    def __init__(self, rules: Rules, markers: Markers, quoting: Quoting, name_initials: str) -> None:
        self.quoting = quoting
        self._rules = rules
        self._markers = markers
        self._name_initials = name_initials
        self._stops = rules.vocabulary.stops_in_rules if rules.vocabulary else ()
        self._slips = [text for text in (*CALL_MARKERS, ASSISTANT) if text not in _DATA[quoting]]

    def thought(self) -> str:
        """Reasoning and its closer, which is legal at every step because a thinking budget forces it."""
        return f"{self._reasoning} {self._rules.token(THINK_END)}"

    def abandoned_thought(self) -> str:
        """Reasoning that ends the turn in a call, where the grammar could not refuse that call."""
        if self.quoting is Quoting.ALL:
            return f"{self._reasoning} {self._end_of_turn}"
        return ""

    def words(self, may_open_thought: bool = False) -> str:
        """Prose with no `<tool_call>` in it. Set `may_open_thought` where `<think>` would be no text."""
        return self._without([*self._slips, CALL, *([THINK] if may_open_thought else [])])

    def prose(self, may_open_thought: bool = False) -> str:
        """Words, and mentions of the call tags. Any other `<tool_call>` is left to open a call."""
        rules, first_words = self._rules, self.words(may_open_thought)
        # Once an opener has been mentioned, its closer may follow anywhere.
        words = self._without([CALL, *(slip for slip in self._slips if slip != CALL_END)])
        mention = f"{self._markers.call} {self._mention_start(words)} {words}"
        # The mentions have a rule of their own, since a lookahead is exact only where it is used once.
        if self.quoting is not Quoting.NONE:
            return rules.add(f"{first_words} {rules.add(f'({mention})*')}")
        # The model wrote the lead freely. Were a mention told only by what follows the opener, each
        # refused name would have most of the vocabulary to fall into.
        lead = rules.regex(_LEAD, rules.token(CALL))
        lone_closer = f"{lead} {rules.token(CALL_END)} {self.words()}"
        return rules.add(f"{first_words} ({lone_closer})* {rules.add(f'({lead} {mention})*')}")

    @cached_property
    def value(self) -> RawValue:
        if self.quoting is Quoting.ALL:
            return self._quoting_value()
        closer = self._rules.token(VALUE_END)
        opened = self._without([*ARGUMENT_MARKERS, *_NEXT_CALL])
        if self.quoting is Quoting.CALL_TAGS:
            return self._raw_value([f"{opened} {closer}"], [opened])
        # Code for other models holds `<tool_call>...</tool_call>`, but a closer alone is a slip.
        plain = self._without(CALL_MARKERS)
        with_opener = f"{plain} {self._rules.token(CALL)} {opened}"
        return self._raw_value([f"{plain} {closer}", f"{with_opener} {closer}"], [with_opener])

    @cached_property
    def after_bracket(self) -> str:
        """The rest of a bounded string once a `<` has been written, which must not become a marker."""
        openers = () if self.quoting is Quoting.ALL else (KEY, VALUE)
        return self._without(marker[1:] for marker in (VALUE_END, KEY_END, CALL_END, *openers))

    def _quoting_value(self) -> RawValue:
        """A value by "Markers as data" in docs/format.md, as the parser reads it."""
        rules, closer = self._rules, self._rules.token(VALUE_END)
        plain = self._without([VALUE_END, *wire.QUOTATION_OPENERS, *_NEXT_CALL])
        quoted = self._without([VALUE_END])
        quotations = [f"{plain} {literal(opener)} {quoted}" for opener in wire.QUOTATION_OPENERS]
        more_closers = rules.add(f"{closer}*")
        data = self._text_starting(wire.DATA_AFTER_VALUE_END, quoted)
        # All endings share this rule. With a copy for each, one mask could take 25 ms.
        closer_was_data = rules.add(f"{more_closers} {data} {rules.add(EMPTY)}")
        return self._raw_value(
            closed=[f"{plain} {closer} {more_closers}"],
            open_ended=[plain, *quotations],
            resumed=[f"{plain} {closer} {closer_was_data}", *(f"{text} {closer}" for text in quotations)],
        )

    def _raw_value(self, closed: list[str], open_ended: list[str], resumed: Sequence[str] = ()) -> RawValue:
        """The turn may end in an `open_ended` text. After a `resumed` one the value goes on."""

        def ending_in(endings: list[str]) -> str:
            # No aliases here. Each mask tries the stop tokens as text, and pays for every rule on the way.
            name = self._rules.reserve()
            return self._rules.define(name, " | ".join([*endings, *(f"{text} {name}" for text in resumed)]))

        abandoned = [f"{text} {self._end_of_turn}" for text in open_ended]
        last = ending_in(closed + abandoned)
        # Nothing can follow a stop token, so where one ends the turn, a single rule serves for both.
        return RawValue(last if self._stops else ending_in(closed), last, ending_in(abandoned))

    @cached_property
    def _reasoning(self) -> str:
        return self._without([*self._slips, THINK_END])

    @cached_property
    def _end_of_turn(self) -> str:
        """`</tool_call>` and a stop token. xgrammar allows that token only where it completes the grammar.

        No other text may come before it, or `<|user|>` in an edited template would end the turn. Where
        the stop tokens cannot be named, the closer alone completes the grammar, which allows them too.
        """
        if not self._stops:
            return literal(CALL_END)
        return f"{literal(CALL_END)} Token({', '.join(map(str, self._stops))})"

    def _mention_start(self, words: str) -> str:
        return self._text_starting(wire.prose_after_call_opener(self._name_initials), words)

    def _without(self, excluded: Iterable[str]) -> str:
        """Text in which nothing of `excluded` occurs, however it is spelled.

        A marker that follows as a token must be excluded here: `accept_token` goes wrong when one
        token matches both ways. The lookahead says that no token runs on past the text's end.
        """
        texts = ", ".join(map(literal, sorted(set(excluded))))
        body = f"TagDispatch(excludes=({texts}), loop_after_dispatch=false)"
        tokens = self._rules.vocabulary.ids if self._rules.vocabulary else {}
        if all(marker in tokens for marker in wire.MARKERS):
            body += f" (={self._rules.token(VALUE_END)})"
        return self._rules.add(body)

    def _text_starting(self, pattern: str, text: str) -> str:
        """The first characters of `text`.

        Use it once, mid-sequence. Only then is its lookahead exact, and settles in advance each token
        that goes on into the text.
        """
        return self._rules.add(f"Regex({literal(pattern)}) (={text} {self._rules.token(VALUE_END)})")
