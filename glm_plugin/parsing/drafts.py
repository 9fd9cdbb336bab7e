"""Calls inside reasoning, which count only if they end the turn: "Calls and mentions" in docs/format.md."""

from typing import NamedTuple

from glm_plugin.parsing.call import CallScanner
from glm_plugin.parsing.cursor import END, Cursor
from glm_plugin.parsing.head import Head, read_head
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, THINK_END


class Draft(NamedTuple):
    text: str
    """From the first opener up to the cursor, which is never past the `</think>`."""
    is_meant: bool
    """The calls ended the turn, so they are the answer."""


class HeldDraft:
    """Reads on through a run of calls, and perhaps a `</think>`, to see whether anything else follows."""

    def __init__(self, cursor: Cursor, tools: Toolset, head: Head) -> None:
        self._cursor = cursor
        self._tools = tools
        self._start = cursor.keep()
        self._call: CallScanner | None = CallScanner(cursor, tools, head)
        self._may_have_overrun = False
        self._reasoning_end: int | None = None
        """The offset of the `</think>` after the calls."""

    def read(self) -> Draft:
        cursor = self._cursor
        while True:
            if self._call is not None:
                self._call.read()
                self._may_have_overrun |= self._call.rests_on_guess
                self._call = None
            cursor.take_space()
            marker = cursor.marker()
            if marker is END:
                return self._decide(is_meant=not cursor.is_cut)
            if self._reasoning_end is not None:
                return self._decide(is_meant=False)
            if marker == THINK_END:
                self._reasoning_end = cursor.offset
                cursor.skip(THINK_END)
            elif marker == CALL_END:
                cursor.skip(CALL_END)
            elif marker == CALL and isinstance(head := read_head(cursor, self._tools), Head):
                self._call = CallScanner(cursor, self._tools, head)
            else:
                return self._decide(is_meant=False)

    def _decide(self, is_meant: bool) -> Draft:
        text = self._cursor.text_since(self._start)
        if self._reasoning_end is not None:
            text = text[: self._reasoning_end - self._start]
        # A draft that was never closed ends at `</think>`, although the scanner took that for data.
        if self._may_have_overrun and THINK_END in text:
            text, is_meant = text[: text.index(THINK_END)], False
        # This goes back only to a `</think>`, so at most once in a turn.
        self._cursor.go_back(self._start + len(text))
        self._cursor.release()
        return Draft(text, is_meant)
