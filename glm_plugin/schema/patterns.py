"""Matching a key against a client's pattern, in counted steps and without backtracking."""

from bisect import bisect_right

from glm_plugin.schema.budget import Budget
from glm_plugin.schema.pattern_tree import (
    ANY_TEXT,
    LAST_CHAR,
    Characters,
    Either,
    Ranges,
    Repeat,
    Series,
    Tree,
)

# Generators of map types, such as TypeBox, write these to mean "every key".
MATCH_ALL = frozenset({"", ".*", "^.*$", "^(.*)$", ".+", "^.+$"})


def matches(tree: Tree, key: str, budget: Budget) -> bool:
    return len(key) in _ends(tree, key, {0}, budget)


def _ends(tree: Tree, key: str, starts: set[int], budget: Budget) -> set[int]:
    """The positions in `key` at which `tree` can end, if it starts at any of `starts`."""
    budget.spend(1 + len(starts))
    if tree is ANY_TEXT:
        budget.spend(len(key) // 16)
        return set(range(min(starts), len(key) + 1))
    match tree:
        case Characters(ranges):
            return {at + 1 for at in starts if at < len(key) and _holds(ranges, ord(key[at]))}
        case Either(branches):
            return {end for branch in branches for end in _ends(branch, key, starts, budget)}
        case Series(items):
            for item in items:
                if not (starts := _ends(item, key, starts, budget)):
                    break
            return starts
        case Repeat(body, least, most):
            for _ in range(least):
                if not (starts := _ends(body, key, starts, budget)):
                    break
            ends, count = set(starts), least
            while starts and count != most:
                starts = _ends(body, key, starts, budget) - ends
                ends |= starts
                count += 1
            return ends


def _holds(ranges: Ranges, code: int) -> bool:
    after = bisect_right(ranges, (code, LAST_CHAR))
    return after > 0 and code <= ranges[after - 1][1]
