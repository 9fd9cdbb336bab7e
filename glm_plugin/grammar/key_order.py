"""An object's members in any order, with each required key exactly once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from glm_plugin.grammar.rules import Family, Rules, repeat

# Tracking n keys takes 2^n rules. The most keys that are tracked in all, and if only the required are.
_MAX_TRACKED = 8, 10
_MAX_TRACKED_IF_CROWDED = 4, 6
_WINDOW = 4
_MAX_WINDOWED = 64


class Member(NamedTuple):
    """The rule of a key and its value, as one that others follow and as the last one."""

    more: str
    last: str
    abandoned: str = ""
    """The key and a value that ends the turn, if there is one. It may leave required keys unwritten."""


def any_order(
    rules: Rules, required: Sequence[Member], optional: Sequence[Member], extras: Sequence[Member]
) -> str | None:
    """A rule for one or more members, or None if there can be none. `extras` may repeat."""
    max_tracked, max_required = _MAX_TRACKED_IF_CROWDED if rules.is_crowded else _MAX_TRACKED
    tracked = [*required]
    if len(required) + len(optional) <= max_tracked:
        tracked, optional = [*required, *optional], ()
    loose = [*extras, *optional]
    if not tracked and not loose:
        return None
    gap = loose_last = loose_abandoned = ""
    if loose:
        # Untracked keys fit in any gap. Their number bounds a gap, so that a call still has to end.
        gap = repeat(rules.choice(member.more for member in loose), 0, None if extras else len(optional))
        loose_last = rules.choice(member.last for member in loose)
        if required and any(member.abandoned for member in loose):
            loose_abandoned = rules.choice(member.abandoned for member in loose if member.abandoned)

    count = len(tracked)
    if count <= max_required:
        # Their order makes no difference here, and in this one many objects share an automaton.
        tracked.sort(key=lambda member: (member not in required, not member.abandoned))
        build, window = _small_automaton, count
    else:
        build, window = _automaton, _WINDOW if count <= _MAX_WINDOWED else 1
    can_abandon = tuple(bool(member.abandoned) for member in tracked)
    pattern = build(can_abandon, len(required), window, bool(loose), bool(loose_abandoned))
    forms = [rule for member in tracked for rule in member]
    return rules.add_family(pattern, [gap, loose_last, loose_abandoned, *forms])


def _automaton(
    can_abandon: tuple[bool, ...], required: int, window: int, has_loose: bool, can_abandon_loose: bool
) -> Family:
    """Only the first `window` keys from the first unwritten one may come next.

    Its parameters are the three forms of the loose members, and then those of each tracked member.
    """
    count = len(can_abandon)
    # A state is the set of tracked keys that are still unwritten, as a bit mask.
    must = (1 << required) - 1
    levels = [[(1 << count) - 1]]
    moves: dict[int, list[tuple[int, int]]] = {}
    while levels[-1]:
        for state in levels[-1]:
            first = max(0, (state & -state).bit_length() - 1)
            keys = range(first, min(first + window, count))
            moves[state] = [(key, state ^ (1 << key)) for key in keys if state >> key & 1]
        levels.append(list(dict.fromkeys(after for state in levels[-1] for _, after in moves[state])))

    family = Family()
    names: dict[int, str] = {}
    for state in (state for level in reversed(levels) for state in level):
        ways = [f"{{{3 + 3 * key}}} {names[after]}" for key, after in moves[state] if after in names]
        ways += [f"{{{4 + 3 * key}}}" for key, after in moves[state] if not after & must]
        ways += [f"{{{5 + 3 * key}}}" for key, after in moves[state] if after & must and can_abandon[key]]
        if has_loose and not state & must:
            ways.append("{1}")
        elif can_abandon_loose:
            ways.append("{2}")
        if ways:
            body = " | ".join(ways)
            body = family.add(body) if " " in body else body
            names[state] = family.add("{0}" + body) if has_loose else body
    family.start = names[levels[0][0]]
    return family


# Working out an automaton takes ten times as long as filling it in.
_small_automaton: Callable[..., Family] = lru_cache(maxsize=256)(_automaton)
