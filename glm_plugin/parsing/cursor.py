"""The text that has arrived and is not yet understood."""

import re
from collections.abc import Iterable

from glm_plugin.parsing.controls import ANY_CONTROL, CONTROLS
from glm_plugin.wire import CALL_END, CALL_MARKERS, MARKERS, QUOTATION_OPENERS, STOPS, VALUE_END

ANY_CALL_MARKER = re.compile("|".join(CALL_MARKERS))
END = ""
"""Stands for a marker where the turn ends instead."""
TOO_FAR = "..."
"""Stands for a marker where none is near."""

_LONGEST_MARKER = max(map(len, MARKERS))
_LONGEST_SIGN = max(map(len, (*QUOTATION_OPENERS, *CONTROLS)))
_SPACE = re.compile(r"\s*")


def beginnings(signs: Iterable[str]) -> re.Pattern[str]:
    """Matches the start of one of `signs` at the very end of a text."""
    prefixes = {sign[:length] for sign in signs for length in range(1, len(sign))}
    return re.compile(f"(?:{'|'.join(map(re.escape, sorted(prefixes)))})\\Z")


MARKER_BEGINNING = beginnings(MARKERS)
_MARKER_OR_CONTROL_BEGINNING = beginnings((*MARKERS, *CONTROLS))
_SPACE_AND_CONTROLS = re.compile(rf"(?:\s+|{ANY_CONTROL.pattern})*+")
_CALL_CLOSERS = re.compile(rf"\s*(?:{VALUE_END}\s*)?{CALL_END}")


class Cursor:
    """Readers advance `pos` through `text`.

    Every look ahead is bounded, so `text` stays short between feeds and no character is scanned
    more than a fixed number of times. Consumed text is kept only while a reader may go back to it.
    """

    __slots__ = (
        "_base",
        "_beginning",
        "_drops_controls",
        "_keepers",
        "_past",
        "_shown_until",
        "cut",
        "final",
        "pos",
        "reread_until",
        "text",
    )

    def __init__(self, drops_controls: bool) -> None:
        self._drops_controls = drops_controls
        self._beginning = _MARKER_OR_CONTROL_BEGINNING if drops_controls else MARKER_BEGINNING
        self._shown_until: int | None = None
        self.cut = False
        self.text = ""
        self.pos = 0
        self.final = False
        self.reread_until = 0
        """Text before this offset is being read again, and no value may go back a second time."""
        self._base = 0
        self._keepers = 0
        self._past: list[str] = []

    @property
    def offset(self) -> int:
        return self._base + self.pos

    def forget_consumed(self) -> None:
        if self.pos:
            if self._keepers:
                self._past.append(self.text[: self.pos])
            self.text = self.text[self.pos :]
            self._base += self.pos
            self.pos = 0

    def take(self, stop: int) -> str:
        taken = self.text[self.pos : stop]
        if self._shown_until is not None:
            taken = taken[: max(0, self._shown_until - self.offset)]
        self.pos = stop
        return taken

    def finish(self, cut: bool, stop_string: str) -> None:
        """No more text will come. Closers that the host took for its stop string are read, but not shown."""
        self.final, self.cut = True, cut
        if self._drops_controls and self.text.endswith(STOPS):
            self.text = self.text[: self.text.rindex("<")]
        if closers := _CALL_CLOSERS.match(stop_string):
            self._shown_until = self._base + len(self.text)
            self.text += closers.group()

    def as_prose(self, text: str) -> str:
        return ANY_CONTROL.sub("", text) if self._drops_controls else text

    def take_space(self) -> str:
        space = (_SPACE_AND_CONTROLS if self._drops_controls else _SPACE).match(self.text, self.pos)
        return self.as_prose(self.take(space.end())) if space else ""

    def skip(self, marker: str) -> bool:
        if not self.text.startswith(marker, self.pos):
            return False
        self.pos += len(marker)
        return True

    def certain_end(self, beginning: re.Pattern[str] | None = None) -> int:
        """Where the text stops that cannot be part of a marker still on its way."""
        end = len(self.text)
        beginning = beginning or self._beginning
        partial = None if self.final else beginning.search(self.text, max(self.pos, end - _LONGEST_SIGN))
        return partial.start() if partial else end

    def is_undecided(self) -> bool:
        """Whether it takes more text to tell what comes next."""
        return not self.final and self.certain_end() == self.pos

    def word_and_marker(self, start: int, reach: int) -> tuple[str, str] | None:
        """The text from `start` to the next call marker, and that marker. None until it is known."""
        horizon = start + reach + _LONGEST_MARKER
        if found := ANY_CALL_MARKER.search(self.text, start, horizon):
            return self.text[start : found.start()], found.group()
        if len(self.text) >= horizon:
            return "", TOO_FAR
        return (self.text[start:], END) if self.final else None

    def keep(self) -> int:
        """Promise to call `release` or `go_back`, and get the offset to go back to."""
        self._keepers += 1
        return self.offset

    def release(self) -> None:
        self._keepers -= 1
        if not self._keepers:
            self._past.clear()

    def go_back(self, offset: int) -> str:
        """Return to a kept offset and release it. Gives the text that is now unread again."""
        end = self.offset
        chunks = [self.text]
        while self._base > offset:
            chunks.append(self._past.pop())
            self._base -= len(chunks[-1])
        self.text = "".join(reversed(chunks))
        self.pos = offset - self._base
        self.release()
        return self.text[self.pos : end - self._base]
