"""A client's regular expression as a small tree, which the key matcher and the grammar both read.

This is the only module that touches CPython's private `re._parser`. The libraries that parse
patterns are no longer kept, or read neither anchors nor escapes such as `\\-`. It fails safe: if
that module is gone, or gives anything unforeseen, the pattern is unreadable and so is relaxed.
"""

import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

Ranges = tuple[tuple[int, int], ...]
"""Characters, as pairs of a first and a last code point."""
LAST_CHAR = 0x10FFFF
MAX_PATTERN_LENGTH = 2000
_MAX_NESTING = 32


class Characters(NamedTuple):
    """One character out of these."""

    ranges: Ranges


class Series(NamedTuple):
    items: tuple["Tree", ...]


class Either(NamedTuple):
    branches: tuple["Tree", ...]


class Repeat(NamedTuple):
    body: "Tree"
    least: int
    most: int | None


Tree = Characters | Series | Either | Repeat

ANY_TEXT = Repeat(Characters(((0, LAST_CHAR),)), 0, None)
# ECMA-262's classes, which JSON Schema uses.
_SPACES = (0x20, 0xA0, 0x1680, 0x202F, 0x205F, 0x3000, 0xFEFF)
_CLASSES: dict[str, Ranges] = {
    "DIGIT": ((0x30, 0x39),),
    "WORD": ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)),
    "SPACE": ((0x09, 0x0D), (0x2000, 0x200A), (0x2028, 0x2029), *((code, code) for code in _SPACES)),
}
_Item = tuple[Any, Any]
"""An operation of `re._parser`, and its argument."""


def read_pattern(pattern: str) -> Tree | None:
    """A tree for the whole of each text in which `pattern` is found.

    None for a pattern that is very long, is not Python's, or has lookaround, backreferences or flags.
    """
    if len(pattern) > MAX_PATTERN_LENGTH:
        return None
    try:
        # Python warns where its reading of a pattern is not that of other languages.
        with warnings.catch_warnings(action="error"):
            parsed = vars(re)["_parser"].parse(pattern)
        if parsed.state.flags & ~re.UNICODE:
            return None
        return _series(list(parsed), 0, text_before=True, text_after=True)
    except Exception:  # Nothing is promised about a private module, not even its exceptions.
        return None


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """All other characters, in order."""
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    if start <= LAST_CHAR:
        gaps.append((start, LAST_CHAR))
    return tuple(gaps)


def _series(items: list[_Item], depth: int, text_before: bool = False, text_after: bool = False) -> Series:
    """Any text may stand at the outer ends of a pattern, unless it has an anchor there."""
    if depth > _MAX_NESTING:
        raise ValueError("the groups nest too deeply")
    if text_before and items and _is_anchor(items[0], "AT_BEGINNING"):
        items, text_before = items[1:], False
    if text_after and items and _is_anchor(items[-1], "AT_END"):
        items, text_after = items[:-1], False
    if text_after and items and items[-1][0].name == "BRANCH":
        # Each branch has its own ends, as in `^a$|b`. Python moves a common start out of the branches.
        common, (_, branches) = items[:-1], items[-1][1]
        ends = [_series(list(branch), depth + 1, text_before and not common, True) for branch in branches]
        start = _series(common, depth, text_before and bool(common))
        return Series((*start.items, Either(tuple(ends))))
    trees = [_tree(operation.name, argument, depth + 1) for operation, argument in items]
    if text_before:
        trees.insert(0, ANY_TEXT)
    if text_after:
        trees.append(ANY_TEXT)
    return Series(tuple(trees))


def _is_anchor(item: _Item, name: str) -> bool:
    return bool(item[0].name == "AT" and item[1].name == name)


def _tree(operation: str, argument: Any, depth: int) -> Tree:
    match operation, argument:
        case "SUBPATTERN", (_, 0, 0, body):  # The zeros are the flags that the group sets and clears.
            return _series(list(body), depth)
        case "BRANCH", (_, branches):
            return Either(tuple(_series(list(branch), depth) for branch in branches))
        case "MAX_REPEAT" | "MIN_REPEAT", (least, most, body):
            is_endless = getattr(most, "name", None) == "MAXREPEAT"
            return Repeat(_series(list(body), depth), int(least), None if is_endless else int(most))
    return Characters(complement(complement(_ranges(operation, argument))))


def _ranges(operation: str, argument: Any) -> Ranges:
    match operation:
        case "LITERAL":
            return ((argument, argument),)
        case "RANGE":
            return (argument,)
        case "NOT_LITERAL":
            return complement([(argument, argument)])
        case "ANY":
            return complement([(ord("\n"), ord("\n"))])
        case "CATEGORY":
            ranges = _CLASSES[argument.name.rpartition("_")[2]]
            return complement(ranges) if "NOT" in argument.name else ranges
        case "IN":
            is_negated = argument[0][0].name == "NEGATE"
            members = argument[1:] if is_negated else argument
            ranges = tuple(span for inner, value in members for span in _ranges(inner.name, value))
            return complement(ranges) if is_negated else ranges
    raise ValueError(f"{operation} is not supported")
