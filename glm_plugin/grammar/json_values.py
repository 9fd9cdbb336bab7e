"""Rules for JSON values, compact, padded or indented.

Each JSON token may start with one space, because the model's tokens do: ` "` and ` true` are one
each. Any further whitespace is the rule `_indent`, which stands before that space.
"""

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from glm_plugin.grammar import json_strings, numbers
from glm_plugin.grammar.key_order import Member
from glm_plugin.grammar.members import MemberWriter
from glm_plugin.grammar.other_keys import other_key
from glm_plugin.grammar.patterns import Ranges
from glm_plugin.grammar.rules import EMPTY, Rules, literal, repeat
from glm_plugin.grammar.strings import Notation, bounded_string, count_range
from glm_plugin.schema.keywords import ALL_TYPES, NAMED_SUBSCHEMAS, PLAIN_SUBSCHEMAS
from glm_plugin.schema.nodes import ANYTHING, Node, Shape

_MAX_INDENT = 64
_SPECIAL: Ranges = [(0, 0x1F), (0x22, 0x22), (0x5C, 0x5C)]
_STRUCTURE_KEYWORDS = NAMED_SUBSCHEMAS | PLAIN_SUBSCHEMAS | {"required", "minItems", "maxItems"}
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

    def __init__(self, rules: Rules, takes_markers: bool) -> None:
        """With `takes_markers`, strings may hold any marker as data."""
        super().__init__(rules)
        self._string_rest = json_strings.ANY if takes_markers else json_strings.WITHOUT_ARGUMENT_MARKERS
        self._values: dict[tuple[Node, _Place], Member] = {}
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
        return self.rules.choice(f"{literal(opening)} {colon}" for opening in openings)

    def matching_key(self, pattern: str) -> str:
        return self.rules.regex(f' ?"({pattern})" ?:')

    def other_key(self, declared: Iterable[str]) -> str:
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
            rules = self.rules
            shapes = ANYTHING.shapes if any(map(_is_anything, node.shapes)) else node.shapes
            words = [value for shape in shapes for value in shape.values or () if isinstance(value, str)]
            last = [self._one_of(words)] if words else []
            takes_any_string = False
            for shape in shapes:
                last += self.bare(shape)
                if "string" in shape.types and shape.values is None:
                    bounded = bounded_string(rules, shape, Notation(_SPECIAL, '"', self._from_escape))
                    last += [self._opening(rules.choice(bounded))] if bounded else []
                    takes_any_string |= bounded is None
            more = (
                [f"{rules.choice(last)} {self._indent} {self._followed_by(' ?,', _VALUE_START)}"]
                if last
                else []
            )
            if takes_any_string:
                more.append(self._string(" ?,", place.after_comma))
                last.append(self._string("", place.after_last))
            with_comma = rules.choice(more) if len(more) > 1 else more[0]
            self._values[node, place] = Member(f"{with_comma} {self._indent}", rules.choice(last))
        return self._values[node, place]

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
        """An alias keeps xgrammar from copying the rule into each alternative that starts with it."""
        spellings = [spelling for value in values for spelling in _spellings(value)]
        texts = [*spellings, *(" " + text for text in spellings)]
        texts += ["\t" + text for text in spellings if text.isalpha()]
        return self.rules.add(self.rules.choice(map(literal, texts)))

    def _number(self, shape: Shape) -> str:
        is_integer = "number" not in shape.types
        pattern = numbers.INTEGER if is_integer else numbers.NUMBER
        if shape.strict and any(bounds := numbers.range_of(shape)):
            within = numbers.within(*bounds, is_integer)
            self.rules.relaxed |= within is None
            pattern = within or pattern
        return self._followed_by(f" ?({pattern})", _VALUE_END)

    def _container(self, shape: Shape, kind: str, write: Callable[[], list[str]]) -> str:
        key = shape, kind
        if key in self._containers:
            name = self._containers[key] = self._containers[key] or self.rules.reserve()
        elif self._depth >= _MAX_RECURSION:
            name = self._containers[key] = self.rules.reserve()
            self._queue.append((name, write))
        else:
            self._containers[key] = None
            self._depth += 1
            body = " | ".join(write())
            self._depth -= 1
            reserved = self._containers[key]
            name = self._containers[key] = (
                self.rules.define(reserved, body) if reserved else self.rules.add(body)
            )
        return name

    def _followed_by(self, pattern: str, following: str) -> str:
        return self.rules.regex(pattern, self.rules.add(following))

    def _brackets(self, opener: str, closer: str, first: str) -> tuple[str, str]:
        """The opener with the whitespace after it, and the closer."""
        return f"{self._followed_by(' ?' + opener, first)} {self._indent}", self._followed_by(
            " ?" + closer, _VALUE_END
        )

    def _object(self, shape: Shape) -> list[str]:
        opening, closing = self._brackets(r"\{", r"\}", _KEY_START)
        members = self.members(shape)
        ways = [f"{opening} {members} {self._indent} {closing}"] if members else []
        return ways if shape.required else [*ways, f"{opening} {closing}"]

    def _array(self, shape: Shape) -> list[str]:
        nodes = [*shape.prefix, shape.items]
        possible = next((at for at, node in enumerate(nodes) if not node.shapes), None)
        counts = count_range(shape, "minItems", "maxItems", _MAX_COUNTED_ITEMS) if shape.strict else (0, None)
        if counts is None or (possible is not None and possible < counts[0]):
            self.rules.relaxed, counts = True, (0, None)
        least = counts[0]
        most = min((count for count in (counts[1], possible) if count is not None), default=None)

        fixed = len(shape.prefix)
        rest = None
        if most is None or most > fixed:
            item = self.usable(shape.items)
            more, last, _ = self._value(item, _AMONG_STRINGS if _takes_any_string(item) else _IN_ARRAY)
            others = repeat(self.rules.choice([more]), max(0, least - fixed - 1), most and most - fixed - 1)
            rest = others + last
        for at in reversed(range(fixed if most is None else min(fixed, most))):
            more, last, _ = self._value(self.usable(shape.prefix[at]), _IN_ARRAY)
            rest = self.rules.choice([f"{more} {rest}"] * bool(rest) + [last] * (at + 1 >= least))
        opening, closing = self._brackets(r"\[", r"\]", _VALUE_START)
        ways = [f"{opening} {rest} {self._indent} {closing}"] if rest else []
        return ways if least else [*ways, f"{opening} {closing}"]


def _is_anything(shape: Shape) -> bool:
    if shape.types != ALL_TYPES or shape.values is not None:
        return False
    return not shape.parts or (not shape.strict and all(map(_STRUCTURE_KEYWORDS.isdisjoint, shape.parts)))


def _takes_any_string(node: Node) -> bool:
    return any("string" in shape.types and shape.values is None for shape in node.shapes)


def _spellings(value: object) -> list[str]:
    """As GLM's templates write it, and as other encoders would."""
    spellings = [json.dumps(value, ensure_ascii=False), json.dumps(value, separators=(",", ":"))]
    if isinstance(value, list | dict):
        spellings.append(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    elif isinstance(value, float) and value.is_integer():
        spellings.append(str(int(value)))
    return list(dict.fromkeys(spellings))
