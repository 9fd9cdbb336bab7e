"""Matching a key against a client's pattern without letting the pattern stall the server."""

import math
from functools import lru_cache

import regex

# Generators of map types, such as TypeBox, write these to mean "every key".
MATCH_ALL = frozenset({"", ".*", "^.*$", "^(.*)$", ".+", "^.+$"})

_MAX_LENGTH = 2000
_MAX_UNROLLED = 100_000
_SECONDS = 0.005


def matches(pattern: str, key: str) -> bool:
    """A pattern that is unreadable, huge or slow matches nothing."""
    compiled = _compile(pattern)
    try:
        return compiled is not None and compiled.search(key, timeout=_SECONDS) is not None
    except TimeoutError:
        return False


@lru_cache(maxsize=256)
def _compile(pattern: str) -> regex.Pattern[str] | None:
    if len(pattern) > _MAX_LENGTH:
        return None
    if math.prod(max(1, int(count)) for count in regex.findall(r"\{([0-9]+)", pattern)) > _MAX_UNROLLED:
        return None
    try:
        return regex.compile(pattern, cache_pattern=False)
    except (regex.error, RecursionError, OverflowError):
        return None
