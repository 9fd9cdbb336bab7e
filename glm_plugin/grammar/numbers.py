"""Patterns for JSON numbers, within a strict tool's range if it has one.

A range is split by sign, then by whole part, and then digit by digit. From 7 to 125 is
`[7-9]|[1-9][0-9]|1[0-1][0-9]|12[0-5]`.
"""

import math
from decimal import Decimal
from typing import NamedTuple

from glm_plugin.schema.nodes import Shape

KEYWORDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
_NATURAL = "(0|[1-9][0-9]*)"
_FRACTION = r"(\.[0-9]+|)"
INTEGER = f"-?{_NATURAL}"
# A longer exponent overflows a double.
NUMBER = f"{INTEGER}{_FRACTION}([eE][+-]?[0-2]?[0-9]?[0-9]|)"

# JSON encoders switch to an exponent below the one and from the other.
_TINY, _HUGE = Decimal("1e-4"), Decimal("1e16")
_TINY_NUMBER = f"[1-9]{_FRACTION}[eE]-(0?[5-9]|[1-9][0-9]|[12][0-9][0-9])"
_HUGE_NUMBER = f"[1-9]{_FRACTION}[eE][+]?(1[6-9]|[2-9][0-9]|[12][0-9][0-9])"
_MAX_DIGITS = 40


class Bound(NamedTuple):
    value: Decimal
    exclusive: bool

    def negated(self) -> "Bound":
        return Bound(self.value.copy_negate(), self.exclusive)


class _Digits(NamedTuple):
    """A bound on the digits after the point, without trailing zeros."""

    digits: str
    exclusive: bool

    def after_first(self) -> "_Digits":
        return _Digits(self.digits[1:], self.exclusive)


_FROM_ZERO, _ABOVE_ZERO = Bound(Decimal(0), False), Bound(Decimal(0), True)
_ZERO_INCLUDED, _ZERO_EXCLUDED = _Digits("", False), _Digits("", True)


def range_of(shape: Shape) -> tuple[Bound | None, Bound | None]:
    """The tightest bounds. Of two with the same value, that is the exclusive one."""
    lows = _bounds(shape, "minimum", "exclusiveMinimum")
    highs = _bounds(shape, "maximum", "exclusiveMaximum")
    return max(lows, default=None), min(highs, key=lambda b: (b.value, not b.exclusive), default=None)


def within(low: Bound | None, high: Bound | None, integer: bool) -> str | None:
    """None if the range is empty, or cannot be written without refusing a number in it."""
    sizes = [abs(bound.value) for bound in (low, high) if bound and bound.value]
    if any(size.adjusted() > _MAX_DIGITS or not (integer or _TINY <= size < _HUGE) for size in sizes):
        return None
    if integer and low:
        low = Bound(Decimal(math.floor(low.value) + 1 if low.exclusive else math.ceil(low.value)), False)
    if integer and high:
        high = Bound(Decimal(math.ceil(high.value) - 1 if high.exclusive else math.floor(high.value)), False)
    positive = _magnitudes(max(low, _FROM_ZERO) if low else _FROM_ZERO, high, integer)
    # The negative numbers are the mirror image of a positive range.
    mirrored_low = max(high.negated(), _ABOVE_ZERO) if high else _ABOVE_ZERO
    negative = _magnitudes(mirrored_low, low.negated() if low else None, integer)
    return "|".join([*positive, *("-" + pattern for pattern in negative)]) or None


def _bounds(shape: Shape, inclusive: str, exclusive: str) -> list[Bound]:
    # In draft 4 the exclusive keyword is a switch on the inclusive one.
    stated = shape.bounds(exclusive)
    is_switched = any(value is True for value in stated)
    bounds = [Bound(Decimal(str(value)), is_switched) for value in shape.bounds(inclusive)]
    return bounds + [Bound(Decimal(str(value)), True) for value in stated if not isinstance(value, bool)]


def _magnitudes(low: Bound, high: Bound | None, integer: bool) -> list[str]:
    """Alternatives for the numbers from `low`, which is not negative, to `high`."""
    if high and (high.value < low.value or (high.value == low.value and (low.exclusive or high.exclusive))):
        return []
    first, last = int(low.value), int(high.value) if high else None
    if integer:
        return _naturals(first + 1 if low.exclusive else first, last)
    if first == last:
        patterns = _with_fraction(first, low, high)
    else:
        middle = _naturals(first + 1, None if last is None else last - 1)
        patterns = _with_fraction(first, low, None) + [pattern + _FRACTION for pattern in middle]
        if last is not None:
            patterns += _with_fraction(last, _FROM_ZERO, high)
    if low.value == 0 and (high is None or high.value > 0):
        patterns.append(_TINY_NUMBER)
    if high is None:
        patterns.append(_HUGE_NUMBER)
    return patterns


def _naturals(first: int, last: int | None) -> list[str]:
    """Alternatives for the whole numbers from `first` to `last`, or on without end."""
    if last is None:
        digits = len(str(first))
        return [*_naturals(first, 10**digits - 1), "[1-9]" + "[0-9]" * digits + "+"]
    patterns = []
    while first <= last:
        # The largest block of numbers from `first` that differ in one digit and all after it.
        places = 0
        while first and first % 10 ** (places + 1) == 0 and first + 10 ** (places + 1) - 1 <= last:
            places += 1
        head, step = first // 10**places, 10**places
        count = min(10 - head % 10, (last - first + 1) // step)
        patterns.append(f"{head // 10 or ''}[{head % 10}-{head % 10 + count - 1}]" + "[0-9]" * places)
        first += count * step
    return patterns


def _with_fraction(whole: int, low: Bound, high: Bound | None) -> list[str]:
    """The numbers that start with `whole`, and whose fractions are between those of the bounds."""

    def digits(bound: Bound) -> _Digits:
        return _Digits(f"{bound.value:f}".partition(".")[2].rstrip("0"), bound.exclusive)

    may_be_whole, fractions = _fractions(digits(low), digits(high) if high else None)
    patterns = [str(whole)] if may_be_whole else []
    if fractions:
        patterns.append(rf"{whole}\.({'|'.join(fractions)})")
    return patterns


def _fractions(low: _Digits, high: _Digits | None) -> tuple[bool, list[str]]:
    """For the digits between two bounds: whether there may be none, and alternatives for one or more."""
    may_be_zero = low == _ZERO_INCLUDED
    if high == _ZERO_EXCLUDED:
        return False, []
    if high == _ZERO_INCLUDED:
        return may_be_zero, ["0+"] if may_be_zero else []
    if high is None and not low.digits:
        return may_be_zero, ["[0-9]+" if may_be_zero else "0*[1-9][0-9]*"]
    least, most = int(low.digits[:1] or 0), int(high.digits[0]) if high else 9
    ways = []
    for digit in range(least, most + 1):
        # A bound has a say in the further digits only while the number has been equal to it.
        may_stop, rest = _fractions(
            low.after_first() if digit == least else _ZERO_INCLUDED,
            high.after_first() if high and digit == most else None,
        )
        if rest:
            ways.append(f"{digit}({'|'.join([*rest, ''] if may_stop else rest)})")
        elif may_stop:
            ways.append(str(digit))
    return may_be_zero, ways
