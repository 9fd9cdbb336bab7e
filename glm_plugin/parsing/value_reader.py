"""Finding where a value ends, when it may itself hold markers: "Where a value ends" in docs/format.md."""

from enum import Enum, auto
from typing import NamedTuple

from glm_plugin.parsing.cursor import CALL_SIGNS, END, Cursor, Signs
from glm_plugin.parsing.value_end import AFTER_VALUE, Claim, EndJudge
from glm_plugin.parsing.value_writer import ValueWriter
from glm_plugin.schema.fields import Field
from glm_plugin.wire import CALL_END, CALL_MARKERS, KEY, VALUE_END

# If a value's closer is missing, the newline that this layout puts before these two is not part of it.
_NEWLINE_SIGNS = Signs((*CALL_MARKERS, "\n" + KEY, "\n" + CALL_END))


def value_signs(newline_layout: bool) -> Signs:
    return _NEWLINE_SIGNS if newline_layout else CALL_SIGNS


class Ending(Enum):
    CLOSED = auto()
    CLOSED_AT_DOUBT = auto()
    """At a `</arg_value>` that could have been data, since nothing better came."""
    CLOSER_MISSING = auto()
    NEVER = auto()


class _Doubt(NamedTuple):
    """The best place so far for the value to end. The writer has been given nothing beyond it."""

    offset: int
    sign: str
    claim: Claim


class _MarkerInString(NamedTuple):
    """The first marker inside a JSON string. If the JSON goes wrong, raw reading starts from there."""

    offset: int
    value_length: int


class ValueReader:
    """Moves the cursor over one value and hands its text to the writer.

    A field that takes no free string is read as JSON for as long as its text is JSON. All else is raw.
    """

    __slots__ = ("_cursor", "_doubt", "_in_string", "_is_json", "_judge", "_signs", "writer")

    def __init__(
        self, cursor: Cursor, signs: Signs, judge: EndJudge, writer: ValueWriter, field: Field, beginning: str
    ) -> None:
        self.writer = writer
        self._cursor = cursor
        self._signs = signs
        self._judge = judge
        self._is_json = bool(field.json_types) and not field.is_text
        self._in_string: _MarkerInString | None = None
        self._doubt: _Doubt | None = None
        self._add_text(beginning)

    def read(self) -> Ending:
        return self._read_json() if self._is_json else self._read_raw()

    def _read_json(self) -> Ending:
        """Markers inside strings are data, by rule 4 of "Markers as data"."""
        cursor, writer = self._cursor, self.writer
        while True:
            self._add_text(cursor.take_text(self._signs))
            sign = cursor.sign(self._signs)
            if not isinstance(sign, str):
                return Ending.NEVER
            marker = sign.removeprefix("\n")
            if self._in_string is None or not writer.in_json_string():
                if (marker == VALUE_END or marker in AFTER_VALUE) and writer.is_whole_json():
                    if self._in_string is not None:
                        cursor.release()
                    return self._end_at(sign)
                if self._in_string is not None or not (cursor.may_go_back and writer.in_json_string()):
                    return self._give_up_json()
                self._in_string = _MarkerInString(cursor.keep(), writer.length)
            # A turn that the model ends like a call lacks a closing quote, rather than half of its text.
            ends_like_call = marker == CALL_END and cursor.marker_after_gap(len(sign))[0] is END
            if ends_like_call and not cursor.is_cut:
                return self._give_up_json()
            writer.write(cursor.take(len(sign)))

    def _give_up_json(self) -> Ending:
        if self._in_string is not None:
            self._cursor.go_back(self._in_string.offset)
            self._cursor.release()
            self.writer.truncate(self._in_string.value_length)
        self._is_json = False
        return self._read_raw()

    def _read_raw(self) -> Ending:
        cursor = self._cursor
        while True:
            self._add_text(cursor.take_text(self._signs))
            sign = cursor.sign(self._signs)
            if not isinstance(sign, str):
                return self._end_with_turn()
            claim = self._judge.claim_of(sign)
            if claim is Claim.CERTAIN or (claim is Claim.EARLY_CLOSER and self._doubt is None):
                self._dismiss_doubt()
                return self._end_at(sign)
            if claim is not Claim.NONE:
                if self._is_best_so_far(claim):
                    self._dismiss_doubt()
                    self._doubt = _Doubt(cursor.keep(), sign, claim)
                if self._doubt is not None and (claim >= Claim.DECISIVE or not cursor.may_go_back):
                    return self._end_at_doubt(self._doubt)
            marker = cursor.take(len(sign))
            if self._doubt is None:
                self.writer.write(marker)

    def _is_best_so_far(self, claim: Claim) -> bool:
        """The first doubt stands, unless it is a weak one and a stronger one follows."""
        doubt = self._doubt
        if doubt is None:
            # With no way back, a doubt ends the value on the spot, which a weak one must not do.
            return claim >= Claim.BARE_CLOSER or self._cursor.may_go_back
        return doubt.claim < Claim.BARE_CLOSER and doubt.claim < claim

    def _end_with_turn(self) -> Ending:
        """No closer was certain. After a cut one might still have come, so a doubt proves nothing."""
        cursor, doubt = self._cursor, self._doubt
        if doubt is not None:
            if not cursor.is_cut or (cursor.stopped_at_closer and doubt.claim is Claim.FITS_CALL):
                return self._end_at_doubt(doubt)
            self._dismiss_doubt()
        return Ending.NEVER

    def _end_at_doubt(self, doubt: _Doubt) -> Ending:
        self._cursor.go_back(doubt.offset)
        self._cursor.release()
        ending = self._end_at(doubt.sign)
        return Ending.CLOSED_AT_DOUBT if ending is Ending.CLOSED else ending

    def _end_at(self, sign: str) -> Ending:
        """What can follow a value is left for the call to read. Any other sign serves as the closer."""
        if sign.removeprefix("\n") not in AFTER_VALUE:
            self._cursor.skip(sign)
        return Ending.CLOSED if sign == VALUE_END else Ending.CLOSER_MISSING

    def _dismiss_doubt(self) -> None:
        """The doubtful marker was data, and so is all that has been withheld since."""
        if self._doubt is not None:
            self.writer.write(self._cursor.text_since(self._doubt.offset))
            self._cursor.release()
            self._doubt = None

    def _add_text(self, text: str) -> None:
        if text:
            self._judge.note_text(text)
            if self._doubt is None:
                self.writer.write(text)
