"""Rules for a call's arguments: raw text for strings, JSON for everything else."""

from collections.abc import Collection

from glm_plugin.grammar.endless import endless_nodes
from glm_plugin.grammar.free_text import FreeText
from glm_plugin.grammar.json_values import JsonValues
from glm_plugin.grammar.key_order import Member
from glm_plugin.grammar.markers import Markers
from glm_plugin.grammar.members import Listed, MemberWriter, listed_in, words_in
from glm_plugin.grammar.other_keys import other_key
from glm_plugin.grammar.rules import Rules, literal
from glm_plugin.grammar.strings import BoundedStrings, Notation
from glm_plugin.schema.nodes import Node
from glm_plugin.schema.parameters import Parameters
from glm_plugin.schema.pattern_tree import Ranges
from glm_plugin.wire import KEY_END, VALUE_END, Quoting

_BRACKET: Ranges = ((ord("<"), ord("<")),)


class Arguments(MemberWriter):
    special_in_keys = ((0, 0x1F), *_BRACKET)
    spellings = 1

    def __init__(self, rules: Rules, markers: Markers, text: FreeText) -> None:
        super().__init__(rules)
        self._markers = markers
        self._text = text
        self._json = JsonValues(rules, takes_markers=text.quoting is Quoting.ALL)
        self._bounded = BoundedStrings(rules, Notation(_BRACKET, VALUE_END, self._from_bracket))
        self._values: dict[Node, str | None] = {}
        self._words: dict[Listed, list[str]] = {(): []}

    def of(self, parameters: Parameters) -> str | None:
        """A rule for one or more arguments, or None if the tool takes none."""
        endless = endless_nodes(parameters.root) if parameters.has_references else set()
        self.endless = self._json.endless = endless
        ways = [members for shape in parameters.signature.shapes if (members := self.members(shape))]
        self._json.finish()
        return self.rules.choice(ways) if ways else None

    def named_key(self, key: str) -> str:
        return f"{literal(key)} {self._markers.key_end}"

    def matching_key(self, pattern: str) -> str:
        return f"{self.rules.regex(pattern)} {self._markers.key_end}"

    def other_key(self, declared: Collection[str]) -> str:
        ending = self.rules.token(KEY_END)
        return other_key(self.rules, declared, "<", ending, ending)

    def member(self, key: str, node: Node) -> Member:
        if node not in self._values:
            self._values[node] = self._value(node)
        opening = f"{self._markers.key} {key} {self._markers.value}"
        if value := self._values[node]:
            name = self.rules.add(f"{opening} {value}")
            return Member(name, name)
        # The three forms share one rule for the key, so that its masks are computed once.
        opening = self.rules.add(opening)
        return Member(*[self.rules.add(f"{opening} {form}") for form in self._text.value])

    def _value(self, node: Node) -> str | None:
        """The value and its closer, or None where any text will do."""
        markers, shapes = self._markers, node.shapes
        bounded: list[str] = []
        for shape in shapes:
            if shape.takes_any_string:
                ways = self._bounded.ways(shape)
                if ways is None:
                    return None
                bounded += ways
        # One token must not match both by its id and by its bytes, and bounded strings need the bytes.
        closer = literal(VALUE_END) if bounded else markers.value_end
        exact = self._words_rule(listed_in(node))
        if as_json := [way for shape in shapes for way in self._json.bare(shape)]:
            exact = [*exact, self._json.padded(self.rules.choice(as_json))]
        if not exact:
            return self.rules.choice(bounded)
        closed = f"{self.rules.choice(exact)} {closer}"
        return self.rules.choice([*bounded, closed]) if bounded else closed

    def _words_rule(self, listed: Listed) -> list[str]:
        """One rule for the strings among the values, or none."""
        if listed not in self._words:
            words = words_in(listed)
            self._words[listed] = (
                [self.rules.alias(self.rules.choice(map(self.rules.alternative, words)))] if words else []
            )
        return self._words[listed]

    def _from_bracket(self) -> str:
        return f'"<" {self._text.after_bracket} {literal(VALUE_END)}'
