"""Where the output starts, read from the end of the prompt."""

from collections.abc import Sequence
from functools import lru_cache

from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import ASSISTANT, ROLES, THINK, THINK_END, Start

_SHORT_TAIL = 8


def start_of(prompt: str) -> Start:
    """Think tags count only in the assistant's own last turn: users and tools may quote them."""
    at, role = max((prompt.rfind(role), role) for role in ROLES)
    if at < 0:  # Another family's roles, so only the very end can be trusted.
        ending = prompt.rstrip()
        if ending.endswith(THINK):
            return Start.REASONING
        return Start.ANSWER if ending.endswith(THINK_END) else Start.UNDECIDED
    turn = prompt[at + len(role) :].strip()
    if role != ASSISTANT or not turn:
        return Start.UNDECIDED
    _, closer, answer = turn.partition(THINK_END)
    if closer:
        return Start.CONTINUATION if answer else Start.ANSWER
    return Start.REASONING if turn.startswith(THINK) else Start.CONTINUATION


def start_of_ids(ids: Sequence[int], vocabulary: Vocabulary) -> Start:
    """Costs the length of the last turn, which is two tokens unless the client prefilled it."""
    roles, end = vocabulary.roles, len(ids)
    turn = next((at for at in range(end - 1, -1, -1) if ids[at] in roles), None) if roles else None
    tail = tuple(ids[max(0, end - _SHORT_TAIL) if turn is None else turn :])
    return (_start_of_short_tail if len(tail) <= _SHORT_TAIL else _start_of_tail)(tail, vocabulary)


def _start_of_tail(tail: tuple[int, ...], vocabulary: Vocabulary) -> Start:
    return start_of(vocabulary.decode(tail))


_start_of_short_tail = lru_cache(maxsize=64)(_start_of_tail)
