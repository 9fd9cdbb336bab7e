"""An object's members in any order, with each required key exactly once."""

from collections.abc import Sequence
from typing import NamedTuple

from glm_plugin.grammar.rules import Rules, repeat

# Tracking n keys takes 2^n rules. The most keys that are tracked in all, and if only the required are.
_MAX_TRACKED = 8, 10
_MAX_TRACKED_IF_CROWDED = 4, 6
_WINDOW = 4
_MAX_WINDOWED = 64


class Member(NamedTuple):
    """The rule of a key and its value, as one that others follow and as the last one."""

    more: str
    last: str


def any_order(
    rules: Rules, required: Sequence[Member], optional: Sequence[Member], extras: Sequence[Member]
) -> str | None:
    """A rule for one or more members, or None if there can be none. `extras` may repeat."""
    max_tracked, max_required = _MAX_TRACKED_IF_CROWDED if rules.is_crowded else _MAX_TRACKED
    tracked, gap, loose = [*required], "", [*extras]
    if len(required) + len(optional) <= max_tracked:
        tracked += optional
        optional = ()
    loose += optional
    loose_last = rules.choice(member.last for member in loose) if loose else None
    if loose:
        # Untracked keys fit in any gap. Their number bounds a gap, so that a call still has to end.
        gap = repeat(rules.choice(member.more for member in loose), 0, None if extras else len(optional))
    window = len(tracked)
    if window > max_required:
        window = _WINDOW if window <= _MAX_WINDOWED else 1

    # A state is the set of tracked keys that are still unwritten, as a bit mask.
    must = (1 << len(required)) - 1
    levels = [[(1 << len(tracked)) - 1]]
    moves: dict[int, list[tuple[int, int]]] = {}
    while levels[-1]:
        for state in levels[-1]:
            first = max(0, (state & -state).bit_length() - 1)
            keys = range(first, min(first + window, len(tracked)))
            moves[state] = [(key, state ^ (1 << key)) for key in keys if state >> key & 1]
        levels.append(list(dict.fromkeys(after for state in levels[-1] for _, after in moves[state])))

    names: dict[int, str] = {}
    for state in (state for level in reversed(levels) for state in level):
        ways = [f"{tracked[key].more} {names[after]}" for key, after in moves[state] if after in names]
        ways += [tracked[key].last for key, after in moves[state] if not after & must]
        if loose_last and not state & must:
            ways.append(loose_last)
        if ways:
            names[state] = rules.choice([gap + rules.choice(ways)] if gap else ways)
    return names.get(levels[0][0])
