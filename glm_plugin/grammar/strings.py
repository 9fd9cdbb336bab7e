"""Strings of a strict tool that have a pattern, a format or a length."""

from collections.abc import Callable
from typing import NamedTuple

from glm_plugin.grammar import costs
from glm_plugin.grammar.counts import count_range
from glm_plugin.grammar.patterns import FORMATS, Translation, cost_of, translate
from glm_plugin.grammar.rules import Rules, literal, repeat
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.pattern_tree import Ranges, read_pattern
from glm_plugin.schema.relaxation import TOO_COSTLY

_MAX_LENGTH = 2**30
_ONLY_ONE = "a string is held to only one pattern or format, and then not to a length"


class Notation(NamedTuple):
    """How strings are written in one place."""

    special: Ranges
    """Characters from which on a string is no longer checked."""
    closer: str
    """Starts with a special character, which lets xgrammar count a length without unrolling it."""
    unchecked_rest: Callable[[], str]
    """From the first special character to the closer's end."""


class BoundedStrings:
    """Writes the strings of one notation."""

    def __init__(self, rules: Rules, notation: Notation) -> None:
        self._rules = rules
        self._notation = notation
        self._translations: dict[str, Translation | None] = {}

    def ways(self, shape: Shape) -> list[str] | None:
        """Alternatives for the string and its closer, or None if any string will do."""
        if not shape.strict:
            return None
        rules, notation = self._rules, self._notation
        ways = None
        for path, keyword, pattern in _patterns(shape):
            if ways is not None:  # Two rules cannot be intersected.
                rules.relax(path, keyword, _ONLY_ONE)
                continue
            try:
                ways = self._matching(pattern)
            except _NotEnforcedError as reason:
                rules.relax(path, keyword, str(reason))
        if ways is not None:
            rules.relax_bounds(shape, ("minLength", "maxLength"), _ONLY_ONE)
            return ways

        least, most = count_range(rules, shape, "minLength", "maxLength", _MAX_LENGTH)
        if (least, most) == (0, None):
            return None
        ordinary = "[^" + "".join(f"\\u{low:04x}-\\u{high:04x}" for low, high in notation.special) + "]"
        ways = [repeat(ordinary, least, most) + literal(notation.closer)]
        if most != 0:
            ways.append(repeat(ordinary, 0, None if most is None else most - 1) + notation.unchecked_rest())
        return ways

    def _matching(self, pattern: str) -> list[str]:
        rules, notation = self._rules, self._notation
        plain, before_special = translation = self._translation(pattern)
        if plain is None and before_special is None:
            raise _NotEnforcedError("it is too large to write out, or matches nothing")
        if not rules.account.pay(cost_of([regex for regex in translation if regex]), once_for=translation):
            raise _NotEnforcedError(TOO_COSTLY)

        def then(start: str, rest: str) -> str:
            return f"{rules.regex(start)} {rest}" if start else rest

        ways = [then(plain.text, literal(notation.closer))] if plain else []
        if before_special:
            ways.append(then(before_special.text, notation.unchecked_rest()))
        return ways

    def _translation(self, pattern: str) -> Translation:
        """Many properties have the same pattern or format, and only the first pays for it."""
        if pattern not in self._translations:
            if not self._rules.account.pay(costs.of_translating(pattern)):
                raise _NotEnforcedError(TOO_COSTLY)
            tree = read_pattern(pattern)
            self._translations[pattern] = None if tree is None else translate(tree, self._notation.special)
        if (translation := self._translations[pattern]) is None:
            raise _NotEnforcedError("it has lookaround, backreferences or flags, or cannot be read")
        return translation


class _NotEnforcedError(Exception):
    """The message is the reason."""


def _patterns(shape: Shape) -> list[tuple[str, str, str]]:
    """The path, the keyword and the pattern of each `pattern`, and then of each known `format`."""
    patterns = [(part.path, "pattern", part.bounds.get("pattern")) for part in shape.parts]
    formats = [(part.path, "format", FORMATS.get(part.bounds.get("format", ""))) for part in shape.parts]
    return [(path, keyword, pattern) for path, keyword, pattern in patterns + formats if pattern]
