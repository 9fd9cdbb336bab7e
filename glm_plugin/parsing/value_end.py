"""How strongly a marker inside a raw value claims to be the value's end.

The rules named here are those of "Markers as data" and "Where a value ends" in docs/format.md.
"""

import re
from enum import Enum, IntEnum, auto

from glm_plugin.parsing.arguments import Arguments
from glm_plugin.parsing.cursor import END, TEXT, Cursor
from glm_plugin.parsing.head import NAME_REACH
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, DATA_AFTER_VALUE_END, KEY, KEY_END, VALUE, VALUE_END

AFTER_VALUE = (KEY, CALL_END, CALL)
"""The markers that can follow a value."""

_DATA_AFTER_CLOSER = re.compile(DATA_AFTER_VALUE_END)
_QUOTE_MARKS = ('"', "'", "`")
_STRAY_TEXT_REACH = 64


class Claim(IntEnum):
    """In rising order. Those between `NONE` and `DECISIVE` are doubts: they count if nothing better comes."""

    NONE = auto()
    """The marker is data."""
    BEFORE_PROSE = auto()
    """The call would end here and prose would follow, as the rest of a file might too."""
    IN_QUOTED_CALL = auto()
    """The call could go on from here, but so could a call that the value quotes."""
    BARE_CLOSER = auto()
    """A `</arg_value>` that is not data, although nothing of a call follows it."""
    FITS_CALL = auto()
    """The call could go on from here, and nothing else explains the marker."""
    DECISIVE = auto()
    """The value ends here, or at an earlier doubt."""
    EARLY_CLOSER = auto()
    """Like `CERTAIN`, but the call would lack a required key, which an earlier doubt may supply."""
    CERTAIN = auto()
    """The value ends here, so every earlier doubt was data."""


class _Inner(Enum):
    """What a `<tool_call>` inside the value has opened, until a `</tool_call>` closes it."""

    NOTHING = auto()
    SOMETHING = auto()
    DECLARED_CALL = auto()


class _Sequel(Enum):
    """What follows a `</tool_call>`."""

    END_OF_TURN = auto()
    CALL_WITH_KEY = auto()
    BARE_CALL = auto()
    PROSE = auto()


class EndJudge:
    """Is shown one value in order: `note_text` for its text, and `claim_of` once for each marker."""

    __slots__ = ("_arguments", "_cursor", "_inner", "_last_text", "_quotation", "_tools")

    def __init__(self, cursor: Cursor, tools: Toolset, arguments: Arguments) -> None:
        self._cursor = cursor
        self._tools = tools
        self._arguments = arguments
        self._inner = _Inner.NOTHING
        self._last_text = ""
        self._quotation: list[str] | None = None
        """The text since `</arg_key><arg_value>`, while that quotation is open (rule 1)."""

    def note_text(self, text: str) -> None:
        self._last_text = text
        if self._quotation is not None:
            self._quotation.append(text)

    def claim_of(self, sign: str) -> Claim:
        """`sign` is under the cursor. It is a marker, perhaps with the layout's newline before it."""
        marker, end = sign.removeprefix("\n"), len(sign)
        claim = Claim.NONE
        if marker == VALUE_END:
            quotation = self._quotation
            claim = self._of_closer(end) if quotation is None else self._of_quoted_closer(quotation, end)
            self._quotation = None
        elif marker == CALL:
            name = self._cursor.word_and_marker(end, NAME_REACH)[0].strip()
            self._inner = _Inner.DECLARED_CALL if name in self._tools.names else _Inner.SOMETHING
        elif marker == KEY_END and self._opens_quotation(end):
            self._quotation = []
        elif self._quotation is None:
            claim = self._of_missing_closer(marker, end)
        elif marker == VALUE:
            self._quotation = []  # Quotations do not nest: the next closer belongs to the last opener.
        if marker == CALL_END:
            self._inner = _Inner.NOTHING
        self._last_text = sign
        return claim

    def _opens_quotation(self, end: int) -> bool:
        """Rule 1."""
        has_newline = self._cursor.peek(end, 1) == "\n"
        return self._cursor.marker(end + has_newline) == VALUE

    def _of_closer(self, end: int) -> Claim:
        """Rule 2, for a `</arg_value>` outside a quotation."""
        following, at = self._cursor.marker_after_gap(end)
        if following == CALL_END and not self._arguments.has_required_keys():
            return Claim.EARLY_CLOSER
        if following is END or following in AFTER_VALUE:
            return Claim.CERTAIN
        if following == VALUE_END and at == end:
            return Claim.NONE
        # What the pattern needs has arrived, since `marker_after_gap` has seen past the gap.
        if following is not TEXT or not self._cursor.match_arrived(_DATA_AFTER_CLOSER, end):
            return Claim.BARE_CLOSER
        if not self._last_text.endswith(_QUOTE_MARKS) and self._is_stray_text(end):
            return self._fitting_claim()
        return Claim.NONE

    def _is_stray_text(self, start: int) -> bool:
        """Whether the call goes on after a few characters, as in `</arg_value>,<arg_key>path</arg_key>`."""
        text, marker = self._cursor.word_and_marker(start, _STRAY_TEXT_REACH)
        if marker == KEY_END:
            return self._arguments.lacks(text.strip())
        return isinstance(marker, str) and self._call_goes_on(marker, start + len(text) + len(marker))

    def _of_quoted_closer(self, quotation: list[str], end: int) -> Claim:
        """The half pair: the value quotes `</arg_key><arg_value>` alone, and this closer is its own."""
        following, at = self._cursor.marker_after_gap(end)
        if following == KEY:
            key = self._key_at(at + len(KEY))
            if key is None or not self._arguments.has_room_for(key):
                return Claim.NONE
            sequel = None
        elif following in (CALL_END, END) and self._arguments.has_required_keys():
            sequel = _Sequel.PROSE if following is END else self._sequel(at + len(CALL_END))
        else:
            return Claim.NONE

        if self._inner is _Inner.NOTHING and sequel is _Sequel.CALL_WITH_KEY:
            return Claim.DECISIVE
        if self._inner is _Inner.NOTHING or _leaves_its_string("".join(quotation)):
            return Claim.BEFORE_PROSE if sequel is _Sequel.PROSE else Claim.FITS_CALL
        return Claim.NONE if sequel is _Sequel.PROSE else self._fitting_claim()

    def _of_missing_closer(self, marker: str, end: int) -> Claim:
        """The repair `missing_value_closer`: the call goes on, but the value was not closed."""
        if marker in (KEY_END, VALUE):  # Another tag in the closer's place.
            following, at = self._cursor.marker_after_gap(end)
            goes_on = isinstance(following, str) and self._call_goes_on(following, at + len(following))
            return self._fitting_claim() if goes_on else Claim.NONE
        if (
            marker == CALL_END
            and self._inner is _Inner.NOTHING
            and self._sequel(end) is _Sequel.CALL_WITH_KEY
        ):
            return Claim.DECISIVE
        return self._fitting_claim() if self._call_goes_on(marker, end) else Claim.NONE

    def _call_goes_on(self, marker: str, end: int) -> bool:
        """Whether the marker that stops at `end` opens a key that the call lacks, or rightly closes it."""
        if marker == KEY:
            key = self._key_at(end)
            return key is not None and self._arguments.lacks(key)
        if marker != CALL_END or not self._arguments.has_required_keys():
            return False
        sequel = self._sequel(end)
        # Rule 5 holds only if the model ended the turn. A cut can fall anywhere in a value.
        return not self._cursor.is_cut if sequel is _Sequel.END_OF_TURN else sequel is not _Sequel.PROSE

    def _fitting_claim(self) -> Claim:
        if self._inner is _Inner.NOTHING:
            return Claim.FITS_CALL
        return Claim.IN_QUOTED_CALL if self._inner is _Inner.SOMETHING else Claim.NONE

    def _key_at(self, start: int) -> str | None:
        key, marker = self._cursor.word_and_marker(start, NAME_REACH)
        return key.strip() if marker == KEY_END else None

    def _sequel(self, start: int) -> _Sequel:
        following, at = self._cursor.marker_after_gap(start)
        if following is END:
            return _Sequel.END_OF_TURN
        if following == CALL:
            name, marker = self._cursor.word_and_marker(at + len(CALL), NAME_REACH)
            if name.strip() in self._tools.names:
                return _Sequel.CALL_WITH_KEY if marker == KEY else _Sequel.BARE_CALL
        return _Sequel.PROSE


def _leaves_its_string(quotation: str) -> bool:
    """Whether a quoted call breaks off after `<arg_value>`, as in `start = "<tool_call>f...<arg_value>"`."""
    return not quotation.strip() or any(quotation.count(mark) % 2 for mark in _QUOTE_MARKS)
