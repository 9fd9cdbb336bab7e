"""A bound on the work that a client's schema can cause.

Work is counted in steps, each worth about a microsecond. No clock is read, so the same request
always gets the same grammar and the same types. Whoever runs out of steps relaxes the part in hand.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from glm_plugin.schema.limits import MAX_TOOLS

_MOST_COUNTED_BYTES = 1024 * 1024
ALWAYS_COUNTED_BYTES = _MOST_COUNTED_BYTES // MAX_TOOLS


def most_counted_size(sizes: list[int]) -> int:
    """A schema brings steps by its size, up to this one, so that all together count for at most 1 MiB.

    Only the largest schemas lose by it, and so a huge tool cannot take the share of an ordinary one.
    """
    left = _MOST_COUNTED_BYTES
    for at, size in enumerate(sorted(sizes)):
        if size > (equal_part := left // (len(sizes) - at)):
            return equal_part
        left -= size
    return _MOST_COUNTED_BYTES


class OverBudgetError(Exception):
    """Always caught by the code that made the budget."""


class Budget:
    __slots__ = ("_limit", "ran_out", "spent")

    def __init__(self, steps: int) -> None:
        self._limit = steps
        self.spent = 0
        self.ran_out = False
        """Whether anything was ever denied."""

    @property
    def left(self) -> int:
        return self._limit - self.spent

    def spend(self, steps: int) -> None:
        """Pay for work before doing it. What is denied costs nothing, so smaller work can go on."""
        if self.spent + steps > self._limit:
            self.ran_out = True
            raise OverBudgetError
        self.spent += steps

    def grant(self, steps: int) -> None:
        self._limit += steps

    @contextmanager
    def holding_back(self, fraction: float) -> Iterator[None]:
        """Set aside some of what is left, so that one costly part cannot starve those after it."""
        held_back = int(self.left * fraction)
        self._limit -= held_back
        try:
            yield
        finally:
            self._limit += held_back
