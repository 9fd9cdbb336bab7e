"""Right calls with one slip in them."""

import itertools
import re
from typing import NamedTuple

from glm_plugin.wire import ARGUMENT_MARKERS, CALL_MARKERS

_MARKER = re.compile(f"({'|'.join(CALL_MARKERS)})")
STRAY_TOKENS = [",", '"', " ", "\n", ".", " I", "x", "的", "<", "</think>", "<|assistant|>", *CALL_MARKERS]


class Damage(NamedTuple):
    kind: str
    text: str


def damaged(call):
    """Each way to drop or double one marker, swap two `arg` markers, or put one token between two markers."""
    parts = _MARKER.split(call)
    markers = range(1, len(parts), 2)

    def replaced(changes):
        return "".join(changes.get(at, part) for at, part in enumerate(parts))

    for at in markers:
        yield Damage("dropped", replaced({at: ""}))
        yield Damage("doubled", replaced({at: parts[at] * 2}))
    for first, second in itertools.combinations([at for at in markers if parts[at] in ARGUMENT_MARKERS], 2):
        if parts[first] != parts[second]:
            yield Damage("swapped", replaced({first: parts[second], second: parts[first]}))
    # A token after an opener would only be part of the name, the key or the value.
    for at in markers[:-1]:
        if parts[at].startswith("</"):
            yield from (Damage("inserted", replaced({at: parts[at] + token})) for token in STRAY_TOKENS)
