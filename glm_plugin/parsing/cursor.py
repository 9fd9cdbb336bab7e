"""The text that has arrived and is not yet understood."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import Final

from glm_plugin.parsing.controls import ANY_CONTROL, CONTROLS
from glm_plugin.wire import CALL_END, CALL_MARKERS, MARKERS, STOPS, VALUE_END


class NeedMore(Exception):
    """The answer depends on text that has not arrived."""


class NoMarker(Enum):
    """What a look for a marker can find in its place."""

    END = auto()
    """The text ends, and no more will come."""
    TEXT = auto()
    """Plain text, as far as the look reaches."""


END: Final = NoMarker.END
TEXT: Final = NoMarker.TEXT
Marker = str | NoMarker


class Signs:
    """The strings at which a reader stops. None may be the start of another."""

    def __init__(self, signs: Sequence[str], unsplit: Sequence[str] = ()) -> None:
        """The reader passes over the `unsplit` strings, but is never given half of one."""
        whole = (*signs, *unsplit)
        beginnings = sorted({sign[:length] for sign in whole for length in range(1, len(sign))})
        self.pattern = re.compile("|".join(map(re.escape, signs)))
        self.beginning = re.compile(rf"(?:{'|'.join(map(re.escape, beginnings))})\Z")
        self.longest = max(map(len, whole))


CALL_SIGNS = Signs(CALL_MARKERS)
_ALL_MARKERS = Signs(MARKERS)
_MARKERS_AND_CONTROLS = Signs(MARKERS, CONTROLS)
_STOPS = Signs(STOPS)

_SPACE = re.compile(r"\s+")
_SPACE_AND_CONTROLS = re.compile(rf"(?:\s+|{ANY_CONTROL.pattern})++")
_GAP = re.compile(r"\s{0,64}")
_CALL_CLOSERS = re.compile(rf"\s*(?:{VALUE_END}\s*)?{CALL_END}")
# Each doubtful value costs up to one more reading of the turn, and real turns have few of them.
_REREADINGS = 4


class Cursor:
    """A position in one stage's text.

    A stage calls `resume` and `pause` around each spell of reading, and holds the unread text in between.
    `ahead` is always a distance from the position, and an offset counts the text that the cursor has
    seen. A stage passes plain tokens on without it, so only the distance between two offsets has a meaning.
    """

    __slots__ = (
        "_allowance",
        "_base",
        "_drops_controls",
        "_furthest",
        "_is_cut",
        "_is_final",
        "_keepers",
        "_kept_from",
        "_past",
        "_pos",
        "_shown_until",
        "_stop_token",
        "_text",
    )

    def __init__(self, drops_controls: bool) -> None:
        self._drops_controls = drops_controls
        self._text = ""
        self._pos = 0
        self._base = 0
        """The offset of `_text`."""
        self._is_final = self._is_cut = False
        self._stop_token = ""
        """A stop token at the very end, or the start of one. Readers see it only if more text follows."""
        self._shown_until: int | None = None
        """The offset from which the text is the host's stop string."""
        self._keepers = 0
        self._past: list[str] = []
        """The text before `_text`, while anyone keeps it."""
        self._kept_from = 0
        self._furthest = 0
        """The furthest offset that a reader has gone back from."""
        self._allowance = 0
        """How many more characters may be read again. Kept text adds to it when it is first read."""

    # For the stage.

    def resume(self, text: str, final: bool, cut: bool, stop_string: str) -> None:
        """`text` is what `pause` returned, and all that has come since."""
        self._stop_token = ""
        if self._drops_controls and "<|" in text[-_STOPS.longest :]:
            last = text[text.rindex("<") :]
            if last in STOPS or (not final and _STOPS.beginning.match(last)):
                text, self._stop_token = text[: -len(last)], last
        if final:
            self._is_final, self._is_cut = True, cut
            if stop_string and (closers := _CALL_CLOSERS.match(stop_string)):
                self._shown_until = self._base + len(text)
                text += closers.group()
        self._text = text

    def pause(self) -> str:
        """Forget what has been read, unless it is kept, and return what has not."""
        text, pos = self._text, self._pos
        if self._keepers and pos:
            self._past.append(text[:pos])
        self._base += pos
        self._text, self._pos = "", 0
        return text[pos:] + self._stop_token

    # Facts.

    @property
    def offset(self) -> int:
        return self._base + self._pos

    @property
    def is_cut(self) -> bool:
        """Whether the host ended the turn, and not the model. Ask only after meeting `END`."""
        return self._is_cut

    @property
    def stopped_at_closer(self) -> bool:
        """Whether the cut came from a stop string that closes a call. Ask only after meeting `END`."""
        return self._shown_until is not None

    def as_prose(self, text: str) -> str:
        """`text` as reasoning or content shows it."""
        return ANY_CONTROL.sub("", text) if self._drops_controls else text

    # Moving. These never wait.

    def take(self, length: int) -> str:
        """Move over `length` characters and return them, less any that belong to the stop string."""
        start = self._pos
        self._pos = stop = start + length
        if self._shown_until is not None:
            stop = max(start, min(stop, self._shown_until - self._base))
        return self._text[start:stop]

    def take_text(self, signs: Signs) -> str:
        """Take all that comes before the next sign, or before what may yet become one."""
        text, pos = self._text, self._pos
        found = signs.pattern.search(text, pos)
        if found is None and not self._is_final:
            found = signs.beginning.search(text, max(pos, len(text) - signs.longest))
        return self.take((found.start() if found else len(text)) - pos)

    def take_space(self) -> str:
        """Take the whitespace that has arrived. Controls that are dropped do not interrupt it."""
        space = (_SPACE_AND_CONTROLS if self._drops_controls else _SPACE).match(self._text, self._pos)
        return self.as_prose(self.take(space.end() - self._pos)) if space else ""

    def skip(self, sign: str) -> None:
        """Move over a sign that a look has shown to be next."""
        self._pos += len(sign)

    def match_arrived(self, pattern: re.Pattern[str], ahead: int = 0) -> re.Match[str] | None:
        """For shortcuts only: no match may just mean that the text is not all there."""
        return pattern.match(self._text, self._pos + ahead)

    # Looking. These never move, and raise `NeedMore` until the answer is certain.

    def sign(self, signs: Signs) -> Marker:
        """What `take_text` stopped at: one of the signs, or `END`."""
        if found := signs.pattern.match(self._text, self._pos):
            return found.group()
        if self._is_final:
            return END
        raise NeedMore

    def marker(self, ahead: int = 0) -> Marker:
        """The marker that starts exactly here, think tags included, or else `TEXT` or `END`."""
        text, at = self._text, self._pos + ahead
        signs = _MARKERS_AND_CONTROLS if self._drops_controls else _ALL_MARKERS
        if found := signs.pattern.match(text, at):
            return found.group()
        if self._is_final:
            return TEXT if at < len(text) else END
        if at == len(text) or signs.beginning.match(text, at):
            raise NeedMore
        return TEXT

    def marker_after_gap(self, ahead: int) -> tuple[Marker, int]:
        """The marker after a little whitespace, and how far ahead it starts."""
        gap = _GAP.match(self._text, self._pos + ahead)
        ahead = gap.end() - self._pos if gap else ahead
        return self.marker(ahead), ahead

    def word_and_marker(self, ahead: int, reach: int) -> tuple[str, Marker]:
        """The text up to the next call marker, and that marker, if it is within about `reach`."""
        text, start = self._text, self._pos + ahead
        horizon = start + reach + CALL_SIGNS.longest
        if found := CALL_SIGNS.pattern.search(text, start, horizon):
            return text[start : found.start()], found.group()
        if len(text) >= horizon:
            return text[start:horizon], TEXT
        if self._is_final:
            return text[start:], END
        raise NeedMore

    def peek(self, ahead: int, length: int) -> str:
        """The next `length` characters, which are fewer only at the end of the turn."""
        start = self._pos + ahead
        if start + length > len(self._text) and not self._is_final:
            raise NeedMore
        return self._text[start : start + length]

    # Going back.

    @property
    def may_go_back(self) -> bool:
        """Whether a reader may later `go_back` to this position. Text never read before always allows it."""
        return self._allowance >= 0 or self.offset >= self._furthest

    def keep(self) -> int:
        """Keep the text from here on, until `release` is called. Returns the offset."""
        if not self._keepers:
            self._kept_from = self.offset
        self._keepers += 1
        return self.offset

    def release(self) -> None:
        self._keepers -= 1
        if not self._keepers:
            self._past.clear()

    def text_since(self, offset: int) -> str:
        """The text from a kept offset up to the position."""
        end = self.offset
        self._move_to(offset)
        return self.take(end - offset)

    def go_back(self, offset: int) -> None:
        """Return to an offset in the kept text, in order to read it again."""
        first_read = max(0, self.offset - max(self._kept_from, self._furthest))
        self._allowance += _REREADINGS * first_read - (self.offset - offset)
        self._furthest = max(self._furthest, self.offset)
        self._move_to(offset)

    def _move_to(self, offset: int) -> None:
        if offset < self._base:
            chunks = [self._text]
            while self._base > offset:
                chunks.append(self._past.pop())
                self._base -= len(chunks[-1])
            # What lies before the offset stays in the past, or it would be copied at every return.
            split = offset - self._base
            self._past.append(chunks[-1][:split])
            chunks[-1] = chunks[-1][split:]
            self._text, self._base = "".join(reversed(chunks)), offset
        self._pos = offset - self._base
