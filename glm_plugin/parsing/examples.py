"""Calls inside Markdown code, which are text only if the code closes: "Examples" in docs/format.md."""

from enum import Enum, auto
from typing import NamedTuple

from glm_plugin.parsing.call import CallScanner
from glm_plugin.parsing.code_quotes import INDENT, LONGEST_RUN, SHORTEST_FENCE, Quote, closes_fence
from glm_plugin.parsing.cursor import Cursor, Signs
from glm_plugin.parsing.head import Head, read_head
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL

_SIGNS = Signs((CALL, "\n", "`", "~"))


class Example(NamedTuple):
    text: str
    """From the first opener up to the cursor, which is just past the code's end."""


class NoExample(Enum):
    NEVER_CLOSED = auto()
    """The cursor is back at the opener, to read the call as a real one."""


class _Place(Enum):
    AFTER_CALL = auto()
    LINE_START = auto()
    IN_LINE = auto()


class HeldExample:
    """Reads on through prose and further calls, to see whether the quote around a call closes.

    Backticks inside the calls' values do not count. A fence closes as in Markdown. Inline code closes if
    its run follows a call directly, or occurs an odd number of times in the rest of the paragraph:
    otherwise each of those runs has a partner, and the one before the call was a stray.
    """

    def __init__(self, cursor: Cursor, tools: Toolset, head: Head, quote: Quote) -> None:
        self._cursor = cursor
        self._tools = tools
        self._quote = quote
        self._start = self._call_start = cursor.keep()
        self._may_reread_call = cursor.may_go_back
        self._call: CallScanner | None = CallScanner(cursor, tools, head)
        self._place = _Place.AFTER_CALL
        self._closer_ends: list[int] = []
        """The offset after each run that matches the quote's."""

    def read(self) -> Example | NoExample:
        cursor = self._cursor
        while True:
            if self._call is not None:
                self._pass_call(self._call)
            text = cursor.take_text(_SIGNS)
            if text.strip(INDENT) or (text and self._place is _Place.AFTER_CALL):
                self._place = _Place.IN_LINE
            sign = cursor.sign(_SIGNS)
            if not isinstance(sign, str):
                if cursor.is_cut and len(self._closer_ends) % 2 == 0:
                    return self._example_until(cursor.offset)  # It might still have closed.
                return self._decide()
            if sign == CALL:
                self._meet_opener()
            elif sign == "\n":
                if self._place is _Place.LINE_START and len(self._quote.run) < SHORTEST_FENCE:
                    return self._decide()
                cursor.skip(sign)
                self._place = _Place.LINE_START
            elif self._pass_run(sign):
                return self._example_until(cursor.offset)

    def _pass_call(self, call: CallScanner) -> None:
        call.read()
        self._call, self._place = None, _Place.AFTER_CALL
        if call.rests_on_guess and self._may_reread_call:
            # An example is often left unfinished, and then the scanner has run on past the code's end.
            self._cursor.go_back(self._call_start + len(CALL))
            self._place = _Place.IN_LINE

    def _meet_opener(self) -> None:
        head = read_head(self._cursor, self._tools)
        if isinstance(head, Head):
            self._call_start, self._may_reread_call = self._cursor.offset, self._cursor.may_go_back
            self._call = CallScanner(self._cursor, self._tools, head)
        else:
            self._cursor.skip(CALL)
            self._place = _Place.IN_LINE

    def _pass_run(self, mark: str) -> bool:
        """Move over a run of backticks or tildes, and say whether it closes the quote for certain."""
        cursor, quote, length = self._cursor, self._quote, 1
        while (following := cursor.peek(length, 1)) == mark and length < LONGEST_RUN:
            length += 1
        run, place = cursor.take(length), self._place
        self._place = _Place.IN_LINE
        if quote.is_fence:
            return closes_fence(quote.run, run, place is not _Place.IN_LINE, following)
        if run == quote.run:
            self._closer_ends.append(cursor.offset)
        return run == quote.run and place is _Place.AFTER_CALL and not following.isalnum()

    def _decide(self) -> Example | NoExample:
        if len(self._closer_ends) % 2:
            return self._example_until(self._closer_ends[0])
        self._cursor.go_back(self._start)
        self._cursor.release()
        return NoExample.NEVER_CLOSED

    def _example_until(self, offset: int) -> Example:
        self._cursor.go_back(offset)
        example = Example(self._cursor.text_since(self._start))
        self._cursor.release()
        return example
