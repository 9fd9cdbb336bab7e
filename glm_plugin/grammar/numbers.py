"""Patterns for JSON numbers, within a strict tool's range if it has one."""

import math
from decimal import Decimal
from typing import NamedTuple

from glm_plugin.schema.nodes import Shape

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


def range_of(shape: Shape) -> tuple[Bound | None, Bound | None]:
    lows = _bounds(shape, "minimum", "exclusiveMinimum")
    highs = _bounds(shape, "maximum", "exclusiveMaximum")
    return max(lows, default=None), min(highs, key=lambda b: (b.value, not b.exclusive), default=None)


def within(low: Bound | None, high: Bound | None, integer: bool) -> str | None:
    """None if the range is empty, or cannot be written without refusing a number in it."""
    sizes = [abs(bound.value) for bound in (low, high) if bound and bound.value]
    if any(size.adjusted() > _MAX_DIGITS or not (integer or _TINY <= size < _HUGE) for size in sizes):
        return None
    if integer:
        low = low and Bound(
            Decimal(math.floor(low.value) + 1 if low.exclusive else math.ceil(low.value)), False
        )
        high = high and Bound(
            Decimal(math.ceil(high.value) - 1 if high.exclusive else math.floor(high.value)), False
        )
    zero = Decimal(0)
    positive = _magnitudes(max(low or Bound(zero, False), Bound(zero, False)), high, integer)
    negative_low = max(high.negated() if high else Bound(zero, True), Bound(zero, True))
    negative = _magnitudes(negative_low, low and low.negated(), integer)
    return "|".join([*positive, *("-" + pattern for pattern in negative)]) or None


def _bounds(shape: Shape, inclusive: str, exclusive: str) -> list[Bound]:
    # In draft 4 the exclusive keyword is a switch on the inclusive one.
    is_switched = any(value is True for value in shape.bounds(exclusive))
    return [Bound(Decimal(str(value)), is_switched) for value in shape.bounds(inclusive)] + [
        Bound(Decimal(str(value)), True) for value in shape.bounds(exclusive) if not isinstance(value, bool)
    ]


def _magnitudes(low: Bound, high: Bound | None, integer: bool) -> list[str]:
    """Alternatives for the numbers from `low`, which is not negative, to `high`."""
    if high and (high.value < low.value or (high.value == low.value and (low.exclusive or high.exclusive))):
        return []
    first, last = int(low.value), high and int(high.value)
    if integer:
        return _naturals(first + low.exclusive, last)
    if high and first == last:
        patterns = _with_fraction(first, low, high)
    else:
        middle = _naturals(first + 1, None if last is None else last - 1)
        patterns = _with_fraction(first, low, None) + [pattern + _FRACTION for pattern in middle]
        if high:
            patterns += _with_fraction(int(high.value), Bound(Decimal(0), False), high)
    return (
        patterns
        + [_TINY_NUMBER] * (not low.value and (not high or high.value > 0))
        + [_HUGE_NUMBER] * (not high)
    )


def _naturals(first: int, last: int | None) -> list[str]:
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
    def digits(bound: Bound) -> tuple[str, bool]:
        return f"{bound.value:f}".partition(".")[2].rstrip("0"), bound.exclusive

    may_be_whole, ways = _fractions(digits(low), high and digits(high))
    return [f"{whole}"] * may_be_whole + [rf"{whole}\.({'|'.join(ways)})"] * bool(ways)


def _fractions(low: tuple[str, bool], high: tuple[str, bool] | None) -> tuple[bool, list[str]]:
    """For digits after the point between two bounds: whether none will do, and the other ways."""
    is_free_below = low == ("", False)
    if high == ("", True):
        return False, []
    if high == ("", False):
        return is_free_below, ["0+"] * is_free_below
    if high is None and not low[0]:
        return is_free_below, ["[0-9]+" if is_free_below else "0*[1-9][0-9]*"]
    least, most = int(low[0][:1] or 0), int(high[0][0]) if high else 9
    ways = []
    for digit in range(least, most + 1):
        may_stop, rest = _fractions(
            (low[0][1:], low[1]) if digit == least else ("", False),
            (high[0][1:], high[1]) if high and digit == most else None,
        )
        if may_stop or rest:
            ways.append(f"{digit}({'|'.join(rest + [''] * may_stop)})" if rest else str(digit))
    return is_free_below, ways
