"""A schema's `pattern` or `format`, rewritten for xgrammar.

A raw value cannot take `<` freely, nor a JSON string a quote or a control character. So a pattern
is enforced on text without such special characters, and any other text up to the first of them.
"""

from collections.abc import Iterable
from typing import NamedTuple

from glm_plugin.grammar import costs
from glm_plugin.grammar.costs import Cost
from glm_plugin.schema.pattern_tree import (
    LAST_CHAR,
    Characters,
    Either,
    Ranges,
    Repeat,
    Series,
    Tree,
    complement,
)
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

# Counted repeats are written out, so a short pattern can stand for a huge one.
_MAX_PLACES = 800
_MAX_COUNT = 400
_COST_OF_A_NARROW_BRANCH = 1000


class Regex(NamedTuple):
    """A pattern in xgrammar's syntax, with what decides the cost of compiling it."""

    text: str
    places: int = 0
    """How many characters and classes it has."""
    weight: int = 0
    """The cost of those places, were each alone."""
    forks: int = 0
    """How often one text can go on in two ways. Each token is then tried along both."""


def cost_of(regexes: list[Regex]) -> Cost:
    rules = 2 * len(regexes)
    steps = sum(regex.weight + regex.weight * regex.forks // 4 for regex in regexes)
    return Cost(rules * costs.RULE + steps, rules, sum(regex.places for regex in regexes))


class Translation(NamedTuple):
    """None stands for no text at all."""

    plain: Regex | None
    """Matches that hold no special character."""
    before_special: Regex | None
    """What a match may hold before its first special character."""


_EMPTY = Regex("")
_NO_TEXT = Translation(None, None)


class _UnwritableError(Exception):
    pass


def translate(tree: Tree, special: Ranges) -> Translation:
    """A pattern that is too large, or names half a surrogate pair, is translated to no text."""
    try:
        return _translate(tree, special)
    except _UnwritableError:
        return _NO_TEXT


def _translate(tree: Tree, special: Ranges) -> Translation:
    match tree:
        case Characters(ranges):
            ordinary = complement([*complement(ranges), *special])
            return Translation(_class(ordinary), _EMPTY if ordinary != ranges else None)
        case Series(items):
            rest = Translation(_EMPTY, None)
            for item in reversed(items):
                first = _translate(item, special)
                # The first special character is either in the first item, or in the rest.
                before_special = _either([first.before_special, _join(first.plain, rest.before_special)])
                rest = Translation(_join(first.plain, rest.plain), before_special)
            return rest
        case Either(branches):
            each = [_translate(branch, special) for branch in branches]
            return Translation(_either(t.plain for t in each), _either(t.before_special for t in each))
        case Repeat(body, least, most):
            if most == 0:
                return Translation(_EMPTY, None)
            once = _translate(body, special)
            earlier_rounds = _repeat(once.plain, 0, None if most is None else most - 1)
            return Translation(_repeat(once.plain, least, most), _join(earlier_rounds, once.before_special))


def _class(ranges: Ranges) -> Regex | None:
    if not ranges:
        return None
    is_negated = ranges[-1][1] == LAST_CHAR
    spans = []
    for low, high in complement(ranges) if is_negated else ranges:
        if 0xD800 <= low <= 0xDFFF or 0xD800 <= high <= 0xDFFF:
            raise _UnwritableError
        first, last = pattern_char(chr(low)), pattern_char(chr(high))
        spans.append(first if low == high else f"{first}-{last}")
    opening = "[^" if is_negated else "["
    return Regex(opening + "".join(spans) + "]", len(spans) // 8 + 1, costs.of_character_class(ranges))


def _combined(text: str, pieces: list[Regex], new_forks: int = 0) -> Regex:
    places = sum(piece.places for piece in pieces)
    if places > _MAX_PLACES:
        raise _UnwritableError
    forks = new_forks + sum(piece.forks for piece in pieces)
    return Regex(text, places, sum(piece.weight for piece in pieces), forks)


def _join(first: Regex | None, second: Regex | None) -> Regex | None:
    if first is None or second is None:
        return None
    return _combined(first.text + second.text, [first, second])


def _either(options: Iterable[Regex | None]) -> Regex | None:
    distinct = list(dict.fromkeys(option for option in options if option is not None))
    if len(distinct) <= 1:
        return distinct[0] if distinct else None
    # Branches of literal text part at once. Those that are empty or have wide classes run side by side.
    forks = sum(not option.text or option.weight > _COST_OF_A_NARROW_BRANCH for option in distinct)
    return _combined("(" + "|".join(option.text for option in distinct) + ")", distinct, forks // 2)


def _repeat(body: Regex | None, least: int, most: int | None) -> Regex | None:
    """Written out with empty alternatives, since xgrammar miscompiles `(ab+)?` and `(ab+)*`."""
    if body is None:
        return _EMPTY if least == 0 else None
    if not body.text:
        return _EMPTY
    copies = max(least, 1) if most is None else most
    if copies > _MAX_COUNT or copies * body.places > _MAX_PLACES:
        raise _UnwritableError
    if most is None and least == 0:
        text = f"(({body.text})+|)"
    elif most is None:
        text = body.text * (least - 1) + f"({body.text})+"
    else:
        # `a{1,3}` becomes `a(a(a|)|)`.
        text = body.text * least + f"({body.text}" * (most - least) + "|)" * (most - least)
    return _combined(text, [body] * copies, new_forks=int(least != most))
