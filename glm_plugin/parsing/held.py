"""Calls that may be only drafts or examples, held until what follows them decides."""

from typing import NamedTuple

from glm_plugin.parsing.call import CallScanner
from glm_plugin.parsing.cursor import Cursor
from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.head import Head, read_head
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, THINK_END

# After one of these, the scanner may have run on past the place where the draft stopped.
_GUESSED_ENDS = frozenset({Repair.MISSING_VALUE_CLOSER, Repair.MISSING_CALL_CLOSER, Repair.STRAY_TEXT})


class Decision(NamedTuple):
    """The cursor is back at the first opener. The held text is the `length` characters from there."""

    are_calls: bool
    length: int
    scanned_until: int


class HeldCalls:
    """A run of calls inside reasoning or code quotes. They are calls only if they end the turn."""

    def __init__(self, cursor: Cursor, tools: Toolset, head: Head, closer: str) -> None:
        """`closer` ends what encloses the calls."""
        self._cursor = cursor
        self._tools = tools
        self._closer = closer
        self._start = cursor.keep()
        self._call: CallScanner | None = CallScanner(cursor, tools, head)
        self._overran = False
        self._reasoning_end: int | None = None

    def read(self) -> Decision | None:
        cursor = self._cursor
        while True:
            if (call := self._call) is not None:
                call.read()
                if call.finished is None:
                    return None
                self._overran |= not call.finished or not _GUESSED_ENDS.isdisjoint(call.repairs)
                self._call = None
            cursor.take_space()
            if cursor.is_undecided():
                return None
            if cursor.pos == len(cursor.text):
                return self._decide(ends_turn=not cursor.cut)
            if self._reasoning_end is not None:
                return self._decide(ends_turn=False)
            if self._closer == THINK_END and cursor.skip(THINK_END):
                self._reasoning_end = cursor.offset - len(THINK_END)
            elif not cursor.skip(CALL_END):
                if not cursor.text.startswith(CALL, cursor.pos):
                    return self._decide(ends_turn=False)
                head = read_head(cursor, self._tools)
                if not isinstance(head, Head):
                    return head and self._decide(ends_turn=False)
                self._call = CallScanner(cursor, self._tools, head)

    def _decide(self, ends_turn: bool) -> Decision:
        cursor = self._cursor
        scanned_until = cursor.offset
        text = cursor.go_back(self._start)
        cursor.reread_until = 0
        if self._reasoning_end is not None:
            text = text[: self._reasoning_end - self._start]
        if self._overran and (closed_at := text.find(self._closer)) >= 0:
            return Decision(False, closed_at, scanned_until)
        return Decision(ends_turn, len(text), scanned_until)
