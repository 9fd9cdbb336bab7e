"""Whether the answer is inside Markdown code at the moment: "Examples" in docs/format.md."""

import re
from typing import NamedTuple

LONGEST_RUN = 64
SHORTEST_FENCE = 3
INDENT = " \t\r>"
"""What may stand before a fence on its line. Lists indent their fences, and block quotes mark them."""

_RUN_OR_NEWLINE = re.compile(r"``*|~~~+|\n")  # Each starts with a plain character, which `re` finds fast.
_BATCH = 512


class Quote(NamedTuple):
    run: str
    """The backticks or tildes that opened it."""
    is_fence: bool


def closes_fence(fence: str, run: str, starts_line: bool, following: str) -> bool:
    """`following` is the next character, if any. Models also close a fence at the end of its text."""
    if not run.startswith(fence):
        return False
    return not following.isalnum() if starts_line else run[0] == "`" and following in ("", "\n", "\r")


class CodeQuotes:
    """Text is digested in batches, since the question is asked only at a `<tool_call>`."""

    __slots__ = ("_at_line_start", "_earlier_span", "_fence", "_is_fence_new", "_span", "_unread")

    def __init__(self, at_line_start: bool = True) -> None:
        self._unread = ""
        self._at_line_start = at_line_start
        self._fence = ""
        self._is_fence_new = False
        """Whether the fence was opened on the present line."""
        self._span = ""
        """The run that opened inline code on the present line."""
        self._earlier_span = ""
        """One that an earlier line left open. It is kept apart, as it is more often just an odd backtick."""

    def add(self, text: str) -> None:
        self._unread = unread = self._unread + text
        if len(unread) > _BATCH:
            # A run at the end may go on in the next piece, and its meaning depends on what follows it.
            certain = unread.rstrip(unread[-1]) if unread[-1] in "`~" else unread
            self._unread = unread[len(certain) :][:LONGEST_RUN]
            self._digest(certain, following=self._unread[:1])

    def quote_at_opener(self) -> Quote | None:
        """The code that is open at the `<tool_call>` that comes next."""
        if self._unread:
            self._digest(self._unread, following="<")
            self._unread = ""
        self._at_line_start = False
        run = self._fence or self._span or self._earlier_span
        return Quote(run, is_fence=bool(self._fence)) if run else None

    def _digest(self, text: str, following: str) -> None:
        if not (self._fence or self._span or self._earlier_span or "`" in text or "~" in text):
            _, newline, last_line = text.rpartition("\n")  # Of plain prose, nothing else matters.
            self._at_line_start |= bool(newline)
            self._pass_text(last_line)
            return
        pos = 0
        for found in _RUN_OR_NEWLINE.finditer(text):
            self._pass_text(text[pos : found.start()])
            pos = found.end()
            if found.group() == "\n":
                self._end_line()
            else:
                self._meet_run(found.group()[:LONGEST_RUN], text[pos : pos + 1] or following)
                self._at_line_start = False
        self._pass_text(text[pos:])

    def _pass_text(self, text: str) -> None:
        if self._at_line_start and text.strip(INDENT):
            self._at_line_start = False

    def _end_line(self) -> None:
        if self._span:
            self._earlier_span = "" if self._span == self._earlier_span else self._span
        elif self._at_line_start and len(self._earlier_span) < SHORTEST_FENCE:
            self._earlier_span = ""  # Inline code does not cross a blank line.
        self._span = ""
        self._at_line_start, self._is_fence_new = True, False

    def _meet_run(self, run: str, following: str) -> None:
        if self._is_fence_new and run[0] == self._fence[0]:
            # A fence's own line has no second run, so that was inline code.
            self._span = self._fence if run[0] == "`" else ""
            self._fence, self._is_fence_new = "", False
        if self._fence:
            if closes_fence(self._fence, run, self._at_line_start, following):
                self._fence = ""
        elif self._at_line_start and len(run) >= SHORTEST_FENCE:
            self._fence, self._is_fence_new, self._earlier_span = run, True, ""
        elif run == self._span:
            self._span = ""
        elif not self._span and run[0] == "`":
            self._span = run
