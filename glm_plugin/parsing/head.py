"""Whether a `<tool_call>` opens a call, and of which tool."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from glm_plugin.parsing.cursor import END, TOO_FAR, Cursor
from glm_plugin.schema.limits import MAX_NAME_LENGTH
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, VALUE, prose_after_call_opener

NAME_REACH = MAX_NAME_LENGTH + 128
"""How far from its opener a name, and a key that lost its own opener, may end."""

_REPEATED_OPENERS = re.compile(rf"(?:\s{{0,8}}{CALL}){{0,3}}")
_NAME_LIKE = re.compile(r"[A-Za-z0-9_][\w.:/-]*")
_THREE_WORDS = re.compile(r"\s{0,8}[^\s<]{1,64}\s{1,8}[^\s<]{1,64}\s{1,8}[^\s<]")


class Head(NamedTuple):
    name: str
    length: int
    """From the opener to the end of the name."""
    repeated_opener: bool


class NoCall(Enum):
    MENTION = auto()
    UNREADABLE = auto()


def read_head(cursor: Cursor, tools: Toolset) -> Head | NoCall | None:
    """Look at the opener under the cursor, without moving. None until it is known."""
    text = cursor.text
    first = start = cursor.pos + len(CALL)
    found = cursor.word_and_marker(start, NAME_REACH)
    if found and found[0] in tools.names and found[1] in (KEY, CALL_END):
        return Head(found[0], len(CALL) + len(found[0]), False)

    if repeated := _REPEATED_OPENERS.match(text, start):
        start = repeated.end()
    if _prose(tools.odd_initials).match(text, start):
        return NoCall.MENTION
    if _THREE_WORDS.match(text, start) and not any(len(name.split()) > 1 for name in tools.names):
        return NoCall.MENTION
    if start != first:
        found = cursor.word_and_marker(start, NAME_REACH)
    if found is None:
        return None
    word, marker = found
    name = None if marker == TOO_FAR or (marker == END and cursor.cut) else _name_in(word, marker, tools)
    if name is None:
        return NoCall.UNREADABLE
    return Head(name, start + word.index(name) + len(name) - cursor.pos, start != first)


@lru_cache(maxsize=32)
def _prose(odd_initials: str) -> re.Pattern[str]:
    return re.compile(prose_after_call_opener(odd_initials))


def _name_in(word: str, marker: str, tools: Toolset) -> str | None:
    name = next((n for n in (word, word.removesuffix("\n"), word.strip()) if n in tools.names), None)
    if marker == END:
        # With nothing after it, a name may be the start of a longer one, or a mention.
        if name is None or any(other != name and other.startswith(word) for other in tools.names):
            return None
        return name if tools.signature(name).is_satisfied_by(()) else None
    if name is not None:
        return name
    word = word.strip()
    if marker in (KEY, CALL_END):
        return word if _NAME_LIKE.fullmatch(word) else None
    return _name_before_key(word, tools) if marker in (KEY_END, VALUE) else None


def _name_before_key(word: str, tools: Toolset) -> str | None:
    """The name in `shellcommand` or `shell command`, if there is only one way to split it."""
    names = [word[:cut] for cut in range(1, len(word)) if word[:cut] in tools.names]
    readings = [name for name in names if word[len(name) :].strip() in tools.signature(name).keys]
    readings = readings or [name for name in names if word[len(name)].isspace()]
    return readings[0] if len(readings) == 1 else None
