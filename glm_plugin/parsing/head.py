"""Whether a `<tool_call>` opens a call, and of which tool: "Calls and mentions" in docs/format.md."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from glm_plugin.parsing.cursor import END, Cursor, Marker
from glm_plugin.schema.limits import MAX_NAME_LENGTH
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, VALUE, prose_after_call_opener

NAME_REACH = MAX_NAME_LENGTH + 128
"""How far from its opener a name, and a key that lost its own opener, may end."""

_USUAL_HEAD = re.compile(rf"{CALL}([^<]{{1,{MAX_NAME_LENGTH}}}+)(?:{KEY}|{CALL_END})")
_REPEATED_OPENERS = re.compile(rf"(?:\s{{0,8}}{CALL}){{1,3}}")
_NAME_LIKE = re.compile(r"[A-Za-z0-9_][\w.:/-]*")
_THREE_WORDS = re.compile(r"\s{0,8}[^\s<]{1,64}\s{1,8}[^\s<]{1,64}\s{1,8}[^\s<]")


class Head(NamedTuple):
    name: str
    length: int
    """From the opener to the end of the name."""
    repeated_opener: bool


class NoCall(Enum):
    MENTION = auto()
    """The opener is a word in a sentence."""
    UNREADABLE = auto()
    """A call was probably meant, but it names no tool."""


def read_head(cursor: Cursor, tools: Toolset) -> Head | NoCall:
    """Look at the opener under the cursor, without moving."""
    usual = cursor.match_arrived(_USUAL_HEAD)
    if usual and usual[1] in tools.names:
        return Head(usual[1], len(CALL) + len(usual[1]), repeated_opener=False)

    # These three matches need not wait: while one of them is open, so is the look for a marker below.
    repeated = cursor.match_arrived(_REPEATED_OPENERS, len(CALL))
    ahead = len(CALL) + (len(repeated.group()) if repeated else 0)
    if cursor.match_arrived(_prose(tools.odd_initials), ahead):  # "Markers as data", rule 3.
        return NoCall.MENTION
    if cursor.match_arrived(_THREE_WORDS, ahead) and not any(len(name.split()) > 1 for name in tools.names):
        return NoCall.MENTION

    word, marker = cursor.word_and_marker(ahead, NAME_REACH)
    name = _name_at_end(word, tools, cursor.is_cut) if marker is END else _name_before(marker, word, tools)
    if name is None:
        return NoCall.UNREADABLE
    return Head(name, ahead + word.index(name) + len(name), repeated_opener=bool(repeated))


@lru_cache(maxsize=32)
def _prose(odd_initials: str) -> re.Pattern[str]:
    return re.compile(prose_after_call_opener(odd_initials))


def _declared_name(word: str, tools: Toolset) -> str | None:
    return next((name for name in (word, word.removesuffix("\n"), word.strip()) if name in tools.names), None)


def _name_at_end(word: str, tools: Toolset, is_cut: bool) -> str | None:
    """With nothing after it, a name may be the start of a longer one, or a mention."""
    name = _declared_name(word, tools)
    if name is None or any(other != name and other.startswith(word) for other in tools.names):
        return None
    return name if is_cut or tools.signature(name).is_satisfied_by(()) else None


def _name_before(marker: Marker, word: str, tools: Toolset) -> str | None:
    if isinstance(marker, str) and (name := _declared_name(word, tools)) is not None:
        return name
    word = word.strip()
    if marker in (KEY, CALL_END):  # An undeclared tool is passed on.
        return word if _NAME_LIKE.fullmatch(word) else None
    return _name_joined_to_key(word, tools) if marker in (KEY_END, VALUE) else None


def _name_joined_to_key(word: str, tools: Toolset) -> str | None:
    """The name in `shellcommand` or `shell command`, if there is only one way to split it."""
    names = [word[:cut] for cut in range(1, len(word)) if word[:cut] in tools.names]
    readings = [name for name in names if word[len(name) :].strip() in tools.signature(name).keys]
    readings = readings or [name for name in names if word[len(name)].isspace()]
    return readings[0] if len(readings) == 1 else None
