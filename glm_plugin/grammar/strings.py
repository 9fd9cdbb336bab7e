"""Strings of a strict tool that have a pattern, a format or a length."""

from collections.abc import Callable
from typing import NamedTuple

from glm_plugin.grammar.patterns import FORMATS, Ranges, translate
from glm_plugin.grammar.rules import Rules, literal, repeat
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.pattern_tree import read_pattern

_MAX_COUNT = 2**30


class Notation(NamedTuple):
    """How strings are written in one place."""

    special: Ranges
    """Characters from which on a string is no longer checked."""
    closer: str
    """Starts with a special character, which lets xgrammar count a length without unrolling it."""
    unchecked_rest: Callable[[], str]
    """From the first special character to the closer's end."""


def count_range(
    shape: Shape, least_keyword: str, most_keyword: str, limit: int
) -> tuple[int, int | None] | None:
    """None if the bounds contradict each other, or if the lower one is past `limit`."""
    least = int(max([0, *shape.bounds(least_keyword)]))
    most = min(map(int, shape.bounds(most_keyword)), default=None)
    if least > limit or (most is not None and most < least):
        return None
    return least, most if most is not None and most <= limit else None


def bounded_string(rules: Rules, shape: Shape, notation: Notation) -> list[str] | None:
    """Alternatives for the string and its closer, or None if any string will do."""
    if not shape.strict:
        return None
    patterns = [pattern for pattern in shape.bounds("pattern") if pattern]
    patterns += [FORMATS[name] for name in shape.bounds("format") if name in FORMATS]
    lengths = count_range(shape, "minLength", "maxLength", _MAX_COUNT)
    translation = next(
        filter(None, (translate(tree, notation.special) for tree in map(read_pattern, patterns) if tree)),
        None,
    )
    # Two rules cannot be intersected, so only one of the constraints is enforced.
    stated = len(patterns) + (lengths != (0, None))
    closer = literal(notation.closer)

    if translation is not None and translation[:2] != (None, None):
        rules.relaxed |= stated > 1
        plain, before = (None if text is None else text and rules.regex(text) for text in translation[:2])
        ways = [] if plain is None else [f"{plain} {closer}"]
        return ways if before is None else [*ways, f"{before} {notation.unchecked_rest()}"]
    if lengths is None or lengths == (0, None):
        rules.relaxed |= stated > 0
        return None
    rules.relaxed |= stated > 1
    least, most = lengths
    char = "[^" + "".join(f"\\u{low:04x}-\\u{high:04x}" for low, high in notation.special) + "]"
    ways = [repeat(char, least, most) + closer]
    return ways if most == 0 else [*ways, repeat(char, 0, most and most - 1) + notation.unchecked_rest()]
