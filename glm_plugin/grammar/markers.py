"""The call's frame, and the two kinds of free text: prose and raw values.

Free text follows "Markers as data" in docs/format.md, as the parser does.
"""

from collections.abc import Iterable
from functools import cached_property

from glm_plugin import wire
from glm_plugin.grammar.rules import EMPTY, Rules, literal
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, THINK_END, VALUE, VALUE_END


class Markers:
    """Rules are written when first used: each free-text rule costs a scan of the vocabulary."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.call = rules.shared(rules.token(CALL))
        self.call_end = self._on_any_line(CALL_END)
        self.key = self._on_any_line(KEY)
        self.key_end = rules.shared(rules.token(KEY_END))
        self.value = self._on_any_line(VALUE)
        self.value_end = rules.shared(rules.token(VALUE_END))

    @cached_property
    def text_value(self) -> str:
        """Any string, with its closer."""
        # No aliases here. Each mask tries the stop tokens as text, and pays for every rule on the way.
        rules, closer = self._rules, self._rules.token(VALUE_END)
        quoted = self._free_text([VALUE_END])
        quotation = rules.add(f"{quoted} {closer}")
        text = self._free_text(
            [VALUE_END, CALL_END + CALL, CALL_END + "\n" + CALL],
            [f"({literal(opener)}, {quotation})" for opener in wire.QUOTATION_OPENERS],
        )
        data = self._text_starting(wire.DATA_AFTER_VALUE_END, quoted)
        value, after = rules.reserve(), rules.reserve()
        rules.define(after, f"{EMPTY} | {closer} {after} | {data} {value}")
        endings = [f"{text} {closer} {after}"]
        if rules.vocabulary is not None and rules.vocabulary.stops:
            # Otherwise a model that leaves out the value's closer could never end its turn.
            stops = ", ".join(map(str, rules.vocabulary.stops))
            endings.append(f"{text} {literal(CALL_END)} Token({stops})")
        return rules.define(value, " | ".join(endings))

    @cached_property
    def text_after_bracket(self) -> str:
        """The rest of a raw value once a `<` has been written, which must not become a closer."""
        return self._free_text([closer[1:] for closer in (VALUE_END, KEY_END, CALL_END)])

    def prose(self, name_initials: str) -> str:
        words = self._free_text([CALL])
        mention = self._text_starting(wire.prose_after_call_opener(name_initials), words)
        return self._rules.add(f"{words} ({self.call} {mention} {words})*")

    def thought(self) -> str:
        """Reasoning and its closer, for a sampler that applies the grammar from the first token."""
        return f"{self._free_text([THINK_END])} {self._rules.token(THINK_END)}"

    def _on_any_line(self, marker: str) -> str:
        token = self._rules.token(marker)
        return self._rules.shared(f'{token} | "\\n" {token}')

    def _free_text(self, excluded: Iterable[str], dispatches: Iterable[str] = ()) -> str:
        """Text in which nothing of `excluded` occurs, however it is spelled.

        A marker that follows as a token must be excluded here: `accept_token` goes wrong when one
        token matches both ways. The lookahead says that no token runs on past the text's end.
        """
        arguments = [*dispatches, f"excludes=({', '.join(map(literal, excluded))})"]
        loops = "true" if len(arguments) > 1 else "false"
        body = f"TagDispatch({', '.join(arguments)}, loop_after_dispatch={loops})"
        tokens = self._rules.vocabulary.ids if self._rules.vocabulary else {}
        if all(marker in tokens for marker in wire.MARKERS):
            body += f" (={self._rules.token(VALUE_END)})"
        return self._rules.add(body)

    def _text_starting(self, pattern: str, text: str) -> str:
        """One use only, mid-sequence, so that the lookahead is exact and settles each token in advance."""
        return self._rules.add(f"Regex({literal(pattern)}) (={text} {self._rules.token(VALUE_END)})")
