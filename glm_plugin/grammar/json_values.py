"""Rules for JSON values, compact, padded or indented.

Each JSON token may start with one space, because the model's tokens do: ` "` and ` true` are one
each. Any further whitespace is the rule `_indent`, which stands before that space.
"""

import json
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from glm_plugin.grammar import costs, json_strings, numbers
from glm_plugin.grammar.costs import Cost
from glm_plugin.grammar.counts import ANY_COUNT, count_range
from glm_plugin.grammar.key_order import Member
from glm_plugin.grammar.members import Listed, MemberWriter, listed_in, words_in
from glm_plugin.grammar.other_keys import other_key
from glm_plugin.grammar.rules import EMPTY, Rules, literal, repeat
from glm_plugin.grammar.strings import BoundedStrings, Notation
from glm_plugin.schema.nodes import ANYTHING, Node, Shape
from glm_plugin.schema.pattern_tree import Ranges
from glm_plugin.schema.relaxation import TOO_COSTLY, WHOLE_SCHEMA

_MAX_INDENT = 64
_SPECIAL: Ranges = ((0, 0x1F), (ord('"'), ord('"')), (ord("\\"), ord("\\")))
_MAX_COUNTED_ITEMS = 10_000
# Deeper containers are queued instead, since a chain of references can outrun Python's stack.
_MAX_RECURSION = 24
# What may follow each kind of JSON token within one token of the model. Masks try only those.
_VALUE_START = r'[ \t\r\n"\[\]{0-9\-] | "true" | "false" | "null"'
_KEY_START = r'[ \t\r\n"}]'
_VALUE_END = r"[ \t\r\n,\]}<]"


class _Place(NamedTuple):
    """What follows a string, as lookaheads that end one character after the part that is certain."""

    after_comma: str
    after_last: str


_NEW_LINES = r"[\r\n]+ [\t -~]"
_AFTER_CLOSER = rf"([,}}\]<] | {_NEW_LINES})"
_IN_OBJECT = _Place(rf'"\"" [ -~] | {_NEW_LINES}', rf'"}}" {_AFTER_CLOSER} | {_NEW_LINES}')
_AMONG_STRINGS = _Place(_IN_OBJECT.after_comma, rf'"]" {_AFTER_CLOSER} | {_NEW_LINES}')
_IN_ARRAY = _Place(rf'[ "\[{{0-9tfn\-] | {_NEW_LINES}', _AMONG_STRINGS.after_last)


class JsonValues(MemberWriter):
    special_in_keys = _SPECIAL
    spellings = 2

    def __init__(self, rules: Rules, takes_markers: bool) -> None:
        """With `takes_markers`, strings may hold any marker as data."""
        super().__init__(rules)
        self._string_rest = json_strings.ANY if takes_markers else json_strings.WITHOUT_ARGUMENT_MARKERS
        self._bounded = BoundedStrings(rules, Notation(_SPECIAL, '"', self._from_escape))
        self._values: dict[tuple[Node, _Place], Member] = {}
        self._words: dict[Listed, list[str]] = {(): []}
        self._bare: dict[Shape, list[str]] = {}
        self._punctuation: dict[tuple[str, str], str] = {}
        self._containers: dict[tuple[Shape, str], str | None] = {}
        """None while a container is being written and nothing in it has referred back to it."""
        self._queue: list[tuple[str, Callable[[], list[str]]]] = []
        self._depth = 0

    @cached_property
    def _indent(self) -> str:
        """Bounded, so that a model cannot run on in whitespace.

        No token goes on past it: one that does starts with a single space, or is a tab and a word, and
        the rule of what follows admits those. So the lookahead is a character that JSON never holds.
        """
        return self.rules.regex(rf"[ \t\r\n]{{0,{_MAX_INDENT}}}", literal("\0"))

    def padded(self, value: str) -> str:
        return f"{self._indent} {value} {self._indent}"

    def bare(self, shape: Shape) -> list[str]:
        """Alternatives for the shape's values other than strings."""
        if shape not in self._bare:
            self._bare[shape] = self._write_bare(shape)
        return self._bare[shape]

    def _write_bare(self, shape: Shape) -> list[str]:
        if shape.values is not None:
            values = [value for value in shape.values if not isinstance(value, str)]
            return [self._one_of(values)] if values else []
        ways = []
        if "integer" in shape.types:
            ways.append(self._number(shape))
        if "boolean" in shape.types:
            ways.append(self._followed_by(r"[ \t]?(true|false)", _VALUE_END))
        if "null" in shape.types:
            ways.append(self._followed_by(r"[ \t]?null", _VALUE_END))
        if "array" in shape.types:
            ways.append(self._container(shape, "array", lambda: self._array(shape)))
        if "object" in shape.types:
            ways.append(self._container(shape, "object", lambda: self._object(shape)))
        return ways

    def finish(self) -> None:
        """Write the containers that were queued."""
        while self._queue:
            name, write = self._queue.pop()
            self.rules.define(name, " | ".join(write()))

    def named_key(self, key: str) -> str:
        colon = self._followed_by('" ?:', _VALUE_START)
        openings = (space + spelling[:-1] for spelling in _spellings(key) for space in ("", " "))
        return self.rules.choice(f"{self.rules.alternative(opening)} {colon}" for opening in openings)

    def matching_key(self, pattern: str) -> str:
        return self.rules.regex(f' ?"({pattern})" ?:')

    def other_key(self, declared: Collection[str]) -> str:
        if not declared:
            return self._opening(self.rules.regex(self._string_rest + " ?:"))
        ending = self.rules.regex('" ?:')
        punctuation = self.rules.regex(r"[!#-/:-@\[-`{-~]?")
        return self._opening(other_key(self.rules, declared, '"\\', ending, f"{punctuation} {ending}"))

    def member(self, key: str, node: Node) -> Member:
        value = self._value(node, _IN_OBJECT)
        label = self.rules.add(f"{key} {self._indent}")
        return Member(self.rules.add(f"{label} {value.more}"), f"{label} {value.last}")

    def _value(self, node: Node, place: _Place) -> Member:
        """The value with the comma after it, and without."""
        if (node, place) not in self._values:
            self._values[node, place] = self._write_value(node, place)
        return self._values[node, place]

    def _write_value(self, node: Node, place: _Place) -> Member:
        rules = self.rules
        if ANYTHING.shapes[0] in node.shapes:  # The other alternatives add nothing.
            node = ANYTHING
        last = [*self._words_rule(listed_in(node))]
        has_free_string = False
        for shape in node.shapes:
            last += self.bare(shape)
            if shape.takes_any_string:
                bounded = self._bounded.ways(shape)
                if bounded is None:
                    has_free_string = True
                else:
                    last.append(self._opening(rules.choice(bounded)))

        more = []
        if last:
            comma = self._followed_by(" ?,", _VALUE_START)
            more.append(f"{rules.choice(last)} {self._indent} {comma}")
        if has_free_string:  # It takes the comma into its own rule, since `",` is one token.
            more.append(self._string(" ?,", place.after_comma))
            last.append(self._string("", place.after_last))
        with_comma = rules.choice(more) if len(more) > 1 else more[0]
        return Member(f"{with_comma} {self._indent}", rules.choice(last))

    def _words_rule(self, listed: Listed) -> list[str]:
        """One rule for the strings among the values, or none."""
        if listed not in self._words:
            words = words_in(listed)
            self._words[listed] = [self._one_of(words)] if words else []
        return self._words[listed]

    def _string(self, ending: str, lookahead: str) -> str:
        """Nearly all of a mask's cost is in tokens that run past a rule's end, such as `",` and `"}`.

        A rule that is used once, mid-sequence, has its lookahead taken for exact: a token that ends
        inside the lookahead is settled in advance. So it must admit nothing that could not follow.
        """
        rules = self.rules
        body = rules.add(f"Regex({literal(self._string_rest + ending)}) (={rules.add(lookahead)})")
        return self._opening(rules.add(f"{body} {rules.add(EMPTY)}"))

    def _from_escape(self) -> str:
        return f'"\\\\" {self.rules.regex(json_strings.ESCAPE + self._string_rest)}'

    def _opening(self, rest: str) -> str:
        return self.rules.add(f'"\\"" {rest} | " \\"" {rest}')

    def _one_of(self, values: Iterable[object]) -> str:
        spellings = [spelling for value in values for spelling in _spellings(value)]
        texts = [*spellings, *(" " + text for text in spellings)]
        texts += ["\t" + text for text in spellings if text.isalpha()]
        return self.rules.alias(self.rules.choice(map(self.rules.alternative, texts)))

    def _number(self, shape: Shape) -> str:
        is_integer = "number" not in shape.types
        pattern = numbers.INTEGER if is_integer else numbers.NUMBER
        if shape.strict and any(bounds := numbers.range_of(shape)):
            pattern = self._number_within(shape, *bounds, is_integer) or pattern
        return self._followed_by(f" ?({pattern})", _VALUE_END)

    def _number_within(
        self, shape: Shape, low: numbers.Bound | None, high: numbers.Bound | None, is_integer: bool
    ) -> str | None:
        reason = TOO_COSTLY
        if self.rules.account.pay(Cost(costs.NUMBER_RANGE)):
            pattern = numbers.within(low, high, is_integer)
            if pattern is None:
                reason = "the range is empty, or a bound is very large or very small"
            elif self.rules.account.pay(costs.of_number_range(pattern), once_for=pattern):
                return pattern
            else:  # Working it out has cost a good part of that.
                self.rules.account.pay(Cost(len(pattern) // 4))
        self.rules.relax_bounds(shape, numbers.KEYWORDS, reason)
        return None

    def _container(self, shape: Shape, kind: str, write: Callable[[], list[str]]) -> str:
        """The rule for the shape's arrays or objects, whose alternatives come from `write`.

        Equal containers share a rule, which needs their body first. One that holds itself needs
        its name first, so it gets a name of its own at the moment when it is met again.
        """
        key = shape, kind
        if key in self._containers:
            name = self._containers[key] or self.rules.reserve()
        elif self._depth >= _MAX_RECURSION:
            name = self.rules.reserve()
            self._queue.append((name, write))
        else:
            self._containers[key] = None
            self._depth += 1
            body = " | ".join(write())
            self._depth -= 1
            reserved = self._containers[key]
            name = self.rules.define(reserved, body) if reserved else self.rules.add(body)
        self._containers[key] = name
        return name

    def _followed_by(self, pattern: str, following: str) -> str:
        """A rule for `pattern`, whose lookahead `following` admits at least all that can follow it."""
        key = pattern, following
        if key not in self._punctuation:
            self._punctuation[key] = self.rules.regex(pattern, self.rules.add(following))
        return self._punctuation[key]

    def _brackets(self, opener: str, closer: str, first: str) -> tuple[str, str]:
        """The opener with the whitespace after it, and the closer."""
        opening = self._followed_by(" ?" + opener, first)
        return f"{opening} {self._indent}", self._followed_by(" ?" + closer, _VALUE_END)

    def _object(self, shape: Shape) -> list[str]:
        opening, closing = self._brackets(r"\{", r"\}", _KEY_START)
        members = self.members(shape)
        ways = [f"{opening} {members} {self._indent} {closing}"] if members else []
        return ways if shape.required else [*ways, f"{opening} {closing}"]

    def _array(self, shape: Shape) -> list[str]:
        if shape.parts and not self.rules.account.pay(costs.of_rules(4 + 2 * len(shape.prefix))):
            self.rules.relax(shape.path, WHOLE_SCHEMA, TOO_COSTLY)
            shape = ANYTHING.shapes[0]
        least, most = count_range(self.rules, shape, "minItems", "maxItems", _MAX_COUNTED_ITEMS)
        # An item whose schema is `false` cannot be written, so the array ends before it.
        possible = next((at for at, node in enumerate([*shape.prefix, shape.items]) if not node.shapes), None)
        if possible is not None:
            if possible < least:
                self.rules.relax_bounds(shape, ["minItems", "maxItems"], "the items allow no array that long")
                least, most = ANY_COUNT
            most = possible if most is None else min(most, possible)

        opening, closing = self._brackets(r"\[", r"\]", _VALUE_START)
        ways = []
        if items := self._items(shape, least, most):
            ways.append(f"{opening} {items} {self._indent} {closing}")
        if least == 0:
            ways.append(f"{opening} {closing}")
        return ways

    def _items(self, shape: Shape, least: int, most: int | None) -> str | None:
        """One or more items, or None if there can be none. It is built from the last item to the first."""
        fixed = len(shape.prefix)
        rest = None
        if most is None or most > fixed:
            item = self.usable(shape.items)
            value = self._value(item, _AMONG_STRINGS if item.takes_any_string else _IN_ARRAY)
            # The counts leave out the tuple's items and the last one.
            least_more, most_more = max(0, least - fixed - 1), None if most is None else most - fixed - 1
            rest = repeat(self.rules.choice([value.more]), least_more, most_more) + value.last
        for at in reversed(range(fixed if most is None else min(fixed, most))):
            value = self._value(self.usable(shape.prefix[at]), _IN_ARRAY)
            ways = [f"{value.more} {rest}"] if rest else []
            if at + 1 >= least:
                ways.append(value.last)
            rest = self.rules.choice(ways)
        return rest


def _spellings(value: object) -> list[str]:
    """As GLM's templates write it, and as other encoders would."""
    spellings = [json.dumps(value, ensure_ascii=False), json.dumps(value, separators=(",", ":"))]
    if isinstance(value, list | dict):
        spellings.append(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    elif isinstance(value, float) and value.is_integer():
        spellings.append(str(int(value)))
    return list(dict.fromkeys(spellings))
