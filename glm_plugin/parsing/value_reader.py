"""Finding where a value ends, when the value itself may hold markers."""

import re
from collections.abc import Container
from enum import Enum, auto

from glm_plugin.parsing.cursor import END, MARKER_BEGINNING, Cursor, beginnings
from glm_plugin.parsing.head import NAME_REACH
from glm_plugin.parsing.value_writer import ValueWriter
from glm_plugin.schema.fields import Field
from glm_plugin.schema.signature import Signature
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, DATA_AFTER_VALUE_END, KEY, KEY_END, QUOTATION_OPENERS, VALUE_END

_SIGNS = (VALUE_END, CALL_END, CALL, KEY, *QUOTATION_OPENERS)
_ANY_SIGN = re.compile("|".join(_SIGNS))
_QUOTATION_END = re.compile(VALUE_END)
# The newline layout puts a newline before these two, and it is not part of the value.
_SIGN_BEGINNING = beginnings((*_SIGNS, "\n" + KEY, "\n" + CALL_END))
_DATA = re.compile(f"{VALUE_END}|{DATA_AFTER_VALUE_END}")
_GAP = re.compile(r"\s{0,64}")
STRUCTURE_AFTER_VALUE = (KEY, CALL_END, CALL)


class Ending(Enum):
    CLOSED = auto()
    CLOSER_MISSING = auto()
    """The next key or call follows."""
    CLOSER_MISSING_AT_END = auto()
    """The turn ends in `</tool_call>`, which could also be a cut through the value."""
    NEVER = auto()


class _Verdict(Enum):
    WAIT = auto()
    DATA = auto()
    DOUBT = auto()
    """Data if the value is properly closed later, and otherwise its end."""
    GO_BACK = auto()


class ValueReader:
    """Moves the cursor over one value and hands its text to the writer."""

    __slots__ = (
        "_cursor",
        "_doubt",
        "_holds_call",
        "_holds_opener",
        "_is_json",
        "_newline_layout",
        "_quoted_marker",
        "_quoting",
        "_signature",
        "_tools",
        "_written",
        "as_json",
        "writer",
    )

    def __init__(
        self,
        cursor: Cursor,
        writer: ValueWriter,
        field: Field,
        tools: Toolset,
        signature: Signature,
        written: Container[str],
        newline_layout: bool,
    ) -> None:
        self.writer = writer
        self.as_json: str | None = None
        self._cursor = cursor
        self._tools = tools
        self._signature = signature
        self._written = written
        self._newline_layout = newline_layout
        self._is_json = bool(field.json_types) and not field.is_text
        """JSON's own syntax says where the value ends, for as long as the text is JSON."""
        self._quoting = False
        self._holds_opener = False
        self._holds_call = False
        self._doubt: int | None = None
        """The offset from which text is withheld from the writer."""
        self._quoted_marker: tuple[int, int] | None = None
        """The offset and the value's length at the first marker inside a JSON string."""

    def read(self) -> Ending | None:
        """None until the end is known."""
        cursor = self._cursor
        while True:
            found = (_QUOTATION_END if self._quoting else _ANY_SIGN).search(cursor.text, cursor.pos)
            verdict: Ending | _Verdict
            if found is None:
                self._take(cursor.certain_end(_SIGN_BEGINNING))
                if not cursor.final:
                    return None
                verdict = Ending.NEVER if self._doubt is None else _Verdict.GO_BACK
            else:
                verdict = self._meet(found)
            if verdict is _Verdict.WAIT:
                return None
            if verdict is _Verdict.GO_BACK:
                self._go_back()
            elif isinstance(verdict, Ending):
                if self._quoted_marker is not None:
                    cursor.release()
                return verdict

    def _meet(self, found: re.Match[str]) -> Ending | _Verdict:
        cursor, sign, (start, end) = self._cursor, found.group(), found.span()
        if self._newline_layout and sign in (KEY, CALL_END) and cursor.text.endswith("\n", cursor.pos, start):
            start -= 1
        self._take(start)
        verdict = self._judge_in_json(sign, end) if self._is_json else None
        if verdict is None:
            verdict = self._judge(sign, end)
        if verdict is _Verdict.DOUBT:
            if cursor.offset < cursor.reread_until:
                verdict = Ending.CLOSED if sign == VALUE_END else Ending.CLOSER_MISSING
            elif self._doubt is None:
                self._doubt = cursor.keep()
        elif isinstance(verdict, Ending) and self._doubt is not None:
            if verdict is not Ending.CLOSED:
                return _Verdict.GO_BACK
            withheld = cursor.go_back(self._doubt)
            self.writer.write(withheld)
            cursor.pos += len(withheld)
            end = cursor.pos + len(sign)
        if verdict is Ending.CLOSED:
            cursor.pos = end
        elif verdict in (_Verdict.DATA, _Verdict.DOUBT):
            self._take(end)
        return verdict

    def _judge_in_json(self, sign: str, end: int) -> Ending | _Verdict | None:
        """None once the text has stopped being JSON."""
        cursor, writer = self._cursor, self.writer
        if self._quoted_marker is None or not writer.in_json_string():
            self.as_json = writer.whole_json()
            if self.as_json is not None and sign not in QUOTATION_OPENERS:
                return Ending.CLOSED if sign == VALUE_END else Ending.CLOSER_MISSING
            self.as_json = None
            if self._quoted_marker is not None:
                return _Verdict.GO_BACK
            if cursor.offset < cursor.reread_until or not writer.in_json_string():
                self._is_json = False
                return None
            self._quoted_marker = cursor.keep(), writer.length
        if sign != CALL_END:
            return _Verdict.DATA
        following = self._after_gap(end)
        if following is None:
            return _Verdict.WAIT
        # A turn that ends like a call does more likely lacks a quote than was cut just here.
        return _Verdict.GO_BACK if following[0] == END else _Verdict.DATA

    def _judge(self, sign: str, end: int) -> Ending | _Verdict:
        if self._quoting or sign in QUOTATION_OPENERS:
            self._quoting = not self._quoting
            return _Verdict.DATA
        if sign == VALUE_END:
            return self._judge_value_closer(end)
        if sign == CALL_END:
            return self._judge_call_closer(end)
        if sign == KEY and self._holds_opener:
            return _Verdict.DATA
        following = self._cursor.word_and_marker(end, NAME_REACH)
        if following is None:
            return _Verdict.WAIT
        word, marker = following[0].strip(), following[1]
        if sign == CALL:
            self._holds_opener = True
            self._holds_call |= word in self._tools.names
        elif marker == KEY_END and word in self._signature.keys and word not in self._written:
            return _Verdict.DOUBT
        return _Verdict.DATA

    def _judge_value_closer(self, end: int) -> Ending | _Verdict:
        if _DATA.match(self._cursor.text, end):
            return _Verdict.DATA
        following = self._after_gap(end)
        if following is None:
            return _Verdict.WAIT
        return Ending.CLOSED if following[0] in (END, *STRUCTURE_AFTER_VALUE) else _Verdict.DOUBT

    def _judge_call_closer(self, end: int) -> Ending | _Verdict:
        following = self._after_gap(end)
        if following is None:
            return _Verdict.WAIT
        marker, after = following
        if marker == END:
            # In a value that quotes a call of a declared tool, this closer belongs to the quote.
            return _Verdict.DATA if self._holds_call else Ending.CLOSER_MISSING_AT_END
        if self._holds_opener or not self._cursor.text.startswith((CALL, "\n" + CALL), end):
            return _Verdict.DATA
        head = self._cursor.word_and_marker(after, NAME_REACH)
        if head is None:
            return _Verdict.WAIT
        return Ending.CLOSER_MISSING if head[0].strip() in self._tools.names else _Verdict.DATA

    def _after_gap(self, start: int) -> tuple[str | None, int] | None:
        """The structure that follows some whitespace, if any, and where it ends."""
        cursor = self._cursor
        gap = _GAP.match(cursor.text, start)
        at = gap.end() if gap else start
        for marker in STRUCTURE_AFTER_VALUE:
            if cursor.text.startswith(marker, at):
                return marker, at + len(marker)
        if at == len(cursor.text):
            return (END, at) if cursor.final else None
        return None if not cursor.final and MARKER_BEGINNING.match(cursor.text, at) else (None, at)

    def _take(self, stop: int) -> None:
        text = self._cursor.take(stop)
        if self._doubt is None:
            self.writer.write(text)

    def _go_back(self) -> None:
        cursor = self._cursor
        cursor.reread_until = cursor.offset + 1
        if self._doubt is not None:
            cursor.go_back(self._doubt)
        elif self._quoted_marker is not None:
            offset, length = self._quoted_marker
            cursor.go_back(offset)
            self.writer.truncate(length)
        self._doubt = self._quoted_marker = None
        self._is_json = self._quoting = self._holds_opener = self._holds_call = False
