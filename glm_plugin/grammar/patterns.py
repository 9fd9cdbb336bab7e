"""A schema's `pattern` or `format`, rewritten for xgrammar.

A raw value cannot take `<` freely, nor a JSON string a quote or a control character. So a pattern
is enforced on text without such special characters, and any other text up to the first of them.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from glm_plugin.schema.pattern_tree import LAST_CHAR, Either, Repeat, Series, Tree, complement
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


def translate(tree: Tree, special: Ranges) -> Translation | None:
    """None for a pattern that is too costly to compile."""
    try:
        translation = _translate(tree, special)
    except _UnsupportedError:
        return None
    return translation if translation.cost <= _MAX_COST else None


def _translate(tree: Tree, special: Ranges) -> Translation:
    if isinstance(tree, Series):
        plain: str | None = ""
        before, cost = None, 0
        for item in reversed(tree.items):
            head = _translate(item, special)
            before = _either([head.before_special, _join(head.plain, before)])
            plain, cost = _join(head.plain, plain), cost + head.cost
            if cost > _MAX_COST:
                raise _UnsupportedError
        return Translation(plain, before, cost)
    if isinstance(tree, Either):
        plains, befores, costs = zip(*(_translate(branch, special) for branch in tree.branches), strict=True)
        return Translation(_either(plains), _either(befores), sum(costs))
    if isinstance(tree, Repeat):
        least, most, body = tree.least, tree.most, _translate(tree.body, special)
        cost = max(body.cost, 1) * (least + 1 if most is None else most)
        if cost > _MAX_COST:
            raise _UnsupportedError
        before = _join(_repeat(body.plain, 0, most and most - 1), body.before_special)
        return Translation(_repeat(body.plain, least, most), None if most == 0 else before, cost)
    allowed = complement([*complement(tree.ranges), *special])
    cost = _COST_OF_WIDE_CLASS if allowed and allowed[-1][1] - allowed[-1][0] > 0xFFFF else 1
    return Translation(_class(allowed), "" if allowed != tree.ranges else None, cost)


def _class(ranges: Sequence[tuple[int, int]]) -> str | None:
    if not ranges:
        return None
    is_negated = ranges[-1][1] == LAST_CHAR
    spans = complement(ranges) if is_negated else ranges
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
