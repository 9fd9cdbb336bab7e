"""A schema's `pattern` or `format`, rewritten for xgrammar.

A raw value cannot take `<` freely, nor a JSON string a quote or a control character. So a pattern
is enforced on text without such special characters, and any other text up to the first of them.
"""

import warnings
from collections.abc import Iterable
from re import _constants as ops  # type: ignore[attr-defined]
from re import _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from glm_plugin.wire import pattern_char

_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_HEX = "[0-9a-fA-F]"
FORMATS = {
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "date-time": f"^{_DATE}[Tt]{_TIME}$",
    "uuid": f"^{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}$",
    "ipv4": rf"^{_OCTET}(\.{_OCTET}){{3}}$",
    "email": "@",
    "uri": "^[A-Za-z][A-Za-z0-9+.-]*:",
}

Ranges = list[tuple[int, int]]
_LAST_CHAR = 0x10FFFF
# ECMA-262's classes, which JSON Schema uses.
_DIGITS: Ranges = [(0x30, 0x39)]
_WORD: Ranges = [(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)]
_SPACES: Ranges = [(0x09, 0x0D), (0x2000, 0x200A), (0x2028, 0x2029)] + [
    (code, code) for code in (0x20, 0xA0, 0x1680, 0x202F, 0x205F, 0x3000, 0xFEFF)
]
_CATEGORIES = {"DIGIT": _DIGITS, "WORD": _WORD, "SPACE": _SPACES}
_EVERYTHING = (ops.MAX_REPEAT, (0, ops.MAXREPEAT, [(ops.IN, [(ops.RANGE, (0, _LAST_CHAR))])]))
_MAX_LENGTH = 2000
# Each place in a pattern costs a pass over the tokens that could start there.
_MAX_COST = 400
_COST_OF_WIDE_CLASS = 10


class Translation(NamedTuple):
    """None stands for no text at all."""

    plain: str | None
    """Matches that hold no special character."""
    before_special: str | None
    """What a match may hold before its first special character."""
    cost: int


class _UnsupportedError(Exception):
    pass


def translate(pattern: str, special: Ranges) -> Translation | None:
    """None for a pattern with lookaround, backreferences or flags, or one too costly to compile."""
    if len(pattern) > _MAX_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="error"):
            parsed = _parser.parse(pattern)
        if parsed.state.flags & ~ops.SRE_FLAG_UNICODE:
            return None
        translation = _sequence(_anchored(list(parsed), True, True), special)
    except (_UnsupportedError, ops.error, Warning, RecursionError, OverflowError):
        return None
    return translation if translation.cost <= _MAX_COST else None


def _anchored(items: list[Any], at_start: bool, at_end: bool) -> list[Any]:
    """A pattern matches anywhere unless it says otherwise. Spell that out, and drop the anchors."""
    if at_start and items[:1] == [(ops.AT, ops.AT_BEGINNING)]:
        items, at_start = items[1:], False
    if at_end and items[-1:] == [(ops.AT, ops.AT_END)]:
        items, at_end = items[:-1], False
    if at_end and items and items[-1][0] is ops.BRANCH:
        is_first = at_start and len(items) == 1
        branches = [_anchored(list(branch), is_first, True) for branch in items[-1][1][1]]
        items, at_start, at_end = (
            [*items[:-1], (ops.BRANCH, (None, branches))],
            at_start and not is_first,
            False,
        )
    return [_EVERYTHING] * at_start + items + [_EVERYTHING] * at_end


def _sequence(items: Iterable[Any], special: Ranges) -> Translation:
    plain: str | None = ""
    before, cost = None, 0
    for op, argument in reversed(list(items)):
        head = _item(op, argument, special)
        before = _either([head.before_special, _join(head.plain, before)])
        plain, cost = _join(head.plain, plain), cost + head.cost
        if cost > _MAX_COST:
            raise _UnsupportedError
    return Translation(plain, before, cost)


def _item(op: Any, argument: Any, special: Ranges) -> Translation:
    if op is ops.SUBPATTERN and not argument[1] and not argument[2]:
        return _sequence(argument[3], special)
    if op is ops.BRANCH:
        plains, befores, costs = zip(*(_sequence(branch, special) for branch in argument[1]), strict=True)
        return Translation(_either(plains), _either(befores), sum(costs))
    if op in (ops.MAX_REPEAT, ops.MIN_REPEAT):
        least, most, body = argument[0], argument[1], _sequence(argument[2], special)
        is_endless = most == ops.MAXREPEAT
        cost = max(body.cost, 1) * (least + 1 if is_endless else most)
        if cost > _MAX_COST:
            raise _UnsupportedError
        before = _join(_repeat(body.plain, 0, None if is_endless else most - 1), body.before_special)
        return Translation(
            _repeat(body.plain, least, None if is_endless else most), before if most else None, cost
        )
    allowed = _characters(op, argument)
    plain = _complement(_complement(allowed) + special)
    cost = _COST_OF_WIDE_CLASS if plain and plain[-1][1] - plain[-1][0] > 0xFFFF else 1
    return Translation(_class(plain), "" if plain != _complement(_complement(allowed)) else None, cost)


def _characters(op: Any, argument: Any) -> Ranges:
    if op is ops.LITERAL:
        return [(argument, argument)]
    if op is ops.RANGE:
        return [argument]
    if op is ops.NOT_LITERAL or op is ops.ANY:
        return _complement([(0x0A, 0x0A) if op is ops.ANY else (argument, argument)])
    if op is ops.CATEGORY:
        ranges = _CATEGORIES[argument.name.rpartition("_")[2]]
        return _complement(ranges) if "NOT" in argument.name else ranges
    if op is not ops.IN:
        raise _UnsupportedError
    ranges = [span for item in argument if item[0] is not ops.NEGATE for span in _characters(*item)]
    return _complement(ranges) if argument[0][0] is ops.NEGATE else ranges


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps + [(start, _LAST_CHAR)] * (start <= _LAST_CHAR)


def _class(ranges: Ranges) -> str | None:
    if not ranges:
        return None
    is_negated = ranges[-1][1] == _LAST_CHAR
    spans = _complement(ranges) if is_negated else ranges
    if any(0xD800 <= code <= 0xDFFF for span in spans for code in span):
        raise _UnsupportedError
    body = "".join("-".join(pattern_char(chr(code)) for code in dict.fromkeys(span)) for span in spans)
    return f"[{'^' * is_negated}{body}]"


def _join(first: str | None, second: str | None) -> str | None:
    return None if first is None or second is None else first + second


def _either(options: Iterable[str | None]) -> str | None:
    distinct = list(dict.fromkeys(option for option in options if option is not None))
    return f"({'|'.join(distinct)})" if len(distinct) > 1 else next(iter(distinct), None)


def _repeat(body: str | None, least: int, most: int | None) -> str | None:
    """Written out with empty alternatives, since xgrammar miscompiles `(ab+)?` and `(ab+)*`."""
    if not body:
        return "" if body == "" or least == 0 else None
    if most is None:
        return body * least + f"(({body})+|)"
    return body * least + f"({body}" * (most - least) + "|)" * (most - least)
