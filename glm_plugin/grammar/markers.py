"""Rules for the markers that frame a call, in both layouts."""

from glm_plugin.grammar.rules import Rules
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, VALUE, VALUE_END


class Markers:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.call = rules.shared(rules.token(CALL))
        self.call_end = self._on_any_line(CALL_END)
        self.key = self._on_any_line(KEY)
        self.key_end = rules.shared(rules.token(KEY_END))
        self.value = self._on_any_line(VALUE)
        self.value_end = rules.shared(rules.token(VALUE_END))

    def _on_any_line(self, marker: str) -> str:
        """The newline belongs to the marker after it, so that a turn can end straight after a value."""
        token = self._rules.token(marker)
        return self._rules.shared(f'{token} | "\\n" {token}')
