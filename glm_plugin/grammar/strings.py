"""Strings of a strict tool that have a pattern, a format or a length."""

from collections.abc import Callable
from typing import NamedTuple

from glm_plugin.grammar import costs
from glm_plugin.grammar.costs import Cost
from glm_plugin.grammar.counts import count_range
from glm_plugin.grammar.patterns import FORMATS, cost_of, translate
from glm_plugin.grammar.rules import Rules, literal, repeat
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.pattern_tree import MAX_PATTERN_LENGTH, Ranges, read_pattern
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


def bounded_string(rules: Rules, shape: Shape, notation: Notation) -> list[str] | None:
    """Alternatives for the string and its closer, or None if any string will do."""
    if not shape.strict:
        return None
    ways = None
    for path, keyword, pattern in _patterns(shape):
        if ways is not None:  # Two rules cannot be intersected.
            rules.relax(path, keyword, _ONLY_ONE)
            continue
        try:
            ways = _matching(rules, pattern, notation)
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


class _NotEnforcedError(Exception):
    """The message is the reason."""


def _patterns(shape: Shape) -> list[tuple[str, str, str]]:
    """The path, the keyword and the pattern of each `pattern`, and then of each known `format`."""
    patterns = [(part.path, "pattern", part.bounds.get("pattern")) for part in shape.parts]
    formats = [(part.path, "format", FORMATS.get(part.bounds.get("format", ""))) for part in shape.parts]
    return [(path, keyword, pattern) for path, keyword, pattern in patterns + formats if pattern]


def _matching(rules: Rules, pattern: str, notation: Notation) -> list[str]:
    if not rules.account.pay(Cost(costs.PATTERN_CHARACTER * min(len(pattern), MAX_PATTERN_LENGTH))):
        raise _NotEnforcedError(TOO_COSTLY)
    tree = read_pattern(pattern)
    if tree is None:
        raise _NotEnforcedError("it has lookaround, backreferences or flags, or cannot be read")
    plain, before_special = translation = translate(tree, notation.special)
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
