"""An object's members in any order, with each required key exactly once.

A grammar has no memory but the rule that it is in. So there is one rule for each set of keys that
may have been written so far, and it offers the others. With `city` required and `days` optional:

    start      ::= city after_city | days after_days | last_city
    after_city ::= last_days
    after_days ::= last_city

That takes 2^n rules for n keys. A wider object tracks only its required keys, and lets the optional
ones be *loose*: they may stand in any gap, and so may repeat. If the required keys are still too
many, only those within a *window* from the first unwritten one may come next.
"""

from collections.abc import Sequence
from typing import NamedTuple

from glm_plugin.cache import SizedCache
from glm_plugin.grammar import costs
from glm_plugin.grammar.costs import Cost
from glm_plugin.grammar.rules import Rules, repeat

_WINDOW = 4
_MAX_WINDOWED = 64


class Member(NamedTuple):
    """The rules of a key with its value."""

    more: str
    """Where other members follow."""
    last: str
    abandoned: str = ""
    """With a value that ends the turn, if there is one. It may leave required keys unwritten."""


class _Reach(NamedTuple):
    """The most keys that may come in any order."""

    if_all_are_tracked: int
    if_only_required_are: int


_FULL, _REDUCED = _Reach(8, 10), _Reach(4, 6)


class _State(NamedTuple):
    """What may come next, once some of the tracked keys are written. Keys go by their index."""

    steps: list[tuple[int, int]]
    """Each key that may be written, with the index of the state that follows it."""
    last_keys: list[int]
    """The keys after which no required one is missing."""
    early_keys: list[int]
    """The others."""
    is_complete: bool
    """Whether no required key is missing now."""


def any_order(
    rules: Rules, required: Sequence[Member], optional: Sequence[Member], extras: Sequence[Member]
) -> str | None:
    """A rule for one or more members, or None if there can be none. `extras` may repeat."""
    tracks_optional, window = _afford(rules, len(required), len(optional))
    tracked = [*required, *optional] if tracks_optional else required
    loose = extras if tracks_optional else [*extras, *optional]
    if not tracked and not loose:
        return None
    gap = loose_last = loose_abandoned = ""
    if loose:
        # The number of optional keys bounds a gap, so that a call still has to end.
        gap = repeat(rules.choice(member.more for member in loose), 0, None if extras else len(optional))
        loose_last = rules.choice(member.last for member in loose)
        if ways_out := [member.abandoned for member in loose if member.abandoned]:
            loose_abandoned = rules.choice(ways_out)

    more, last, abandoned = zip(*tracked, strict=True) if tracked else ((), (), ())
    names: list[str] = []
    for steps, last_keys, early_keys, is_complete in _states(len(tracked), len(required), window):
        ways = []
        for key, after in steps:
            if names[after]:
                ways.append(f"{more[key]} {names[after]}")
        for key in last_keys:
            ways.append(last[key])
        for key in early_keys:
            if abandoned[key]:
                ways.append(abandoned[key])
        if loose_ending := loose_last if is_complete else loose_abandoned:
            ways.append(loose_ending)
        # A state from which nothing can follow has no rule, and one name needs no second.
        body = " | ".join(ways)
        name = rules.add(body) if " " in body else body
        names.append(rules.add(gap + name) if gap else name)
    return names[-1]


def _afford(rules: Rules, required: int, optional: int) -> tuple[bool, int]:
    """Whether the optional keys are tracked, and the window: the best that the budget covers."""

    def pay(rules_needed: int) -> bool:
        return rules.account.pay_for_refinement(Cost(costs.KEY_ORDER_STATE * rules_needed, rules_needed))

    count = required + optional
    for reach in (_REDUCED,) if rules.is_crowded else (_FULL, _REDUCED):
        if count <= reach.if_all_are_tracked and pay(2**count):
            return True, count
        # With loose keys, each state has a second rule for the gap.
        if required <= reach.if_only_required_are and pay(2 * 2**required):
            return False, required
    if required <= _MAX_WINDOWED and pay(required * 2**_WINDOW):
        return False, _WINDOW
    return False, 1  # The price of a required key covers this.


CACHE_BYTES = 2 * 1024 * 1024
_BYTES_FOR_A_STATE = 700
_cache: SizedCache[tuple[int, int, int], list[_State]] = SizedCache(CACHE_BYTES)


def _states(count: int, required: int, window: int) -> list[_State]:
    """The automaton for `count` keys, the required ones first. A state comes after those it leads to."""
    key = count, required, window
    states = _cache.get(key)
    if states is None:
        states = _work_out_states(*key)
        _cache.put(key, states, len(states) * _BYTES_FOR_A_STATE)
    return states


class _Written(NamedTuple):
    """A set of keys: all those before `first_missing`, and some within the window after it."""

    first_missing: int
    later: frozenset[int]

    def and_also(self, key: int) -> "_Written":
        first_missing, later = self.first_missing, self.later | {key}
        while first_missing in later:
            later -= {first_missing}
            first_missing += 1
        return _Written(first_missing, later)


def _work_out_states(count: int, required: int, window: int) -> list[_State]:
    reached = [_Written(0, frozenset())]
    moves: dict[_Written, dict[int, _Written]] = {reached[0]: {}}
    for written in reached:  # The list grows as it is read, so smaller sets come first.
        for key in range(written.first_missing, min(written.first_missing + window, count)):
            if key not in written.later:
                after = moves[written][key] = written.and_also(key)
                if after not in moves:
                    moves[after] = {}
                    reached.append(after)

    reached.reverse()
    index = {written: at for at, written in enumerate(reached)}
    return [
        _State(
            steps=[(key, index[after]) for key, after in moves[written].items()],
            last_keys=[key for key, after in moves[written].items() if after.first_missing >= required],
            early_keys=[key for key, after in moves[written].items() if after.first_missing < required],
            is_complete=written.first_missing >= required,
        )
        for written in reached
    ]
