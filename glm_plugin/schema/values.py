"""The values that `enum` or `const` lists."""

import json
import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from glm_plugin.schema.keywords import type_of


class Values:
    """A set of JSON values in their listed order. All uses of one `enum` share one of these."""

    __slots__ = ("_by_identity", "size", "types")

    def __init__(self, values: Iterable[Any]) -> None:
        self._by_identity = {_identity(value): value for value in values}
        self.types = frozenset(map(type_of, self._by_identity.values()))
        self.size = len(json.dumps(list(self)))
        """The length of their JSON, by which work on them is paid."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self._by_identity.values())

    def __len__(self) -> int:
        return len(self._by_identity)

    def __contains__(self, value: object) -> bool:
        return _identity(value) in self._by_identity


def can_be_written(value: object) -> bool:
    """Python reads NaN, Infinity and lone surrogates from a request, but no model can write them."""
    if isinstance(value, str):
        return value.isascii() or value.encode(errors="replace").decode() == value
    if isinstance(value, list):
        return all(map(can_be_written, value))
    if isinstance(value, dict):
        return all(map(can_be_written, value)) and all(map(can_be_written, value.values()))
    return not isinstance(value, float) or math.isfinite(value)


def _identity(value: Any) -> Hashable:
    """Equal where JSON Schema's values are: 1 equals 1.0 but not true."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "array", *map(_identity, value)
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    # A number goes by its text, since a client could choose numbers that all have the same hash.
    return "scalar", repr(int(value) if type_of(value) == "integer" else value)
