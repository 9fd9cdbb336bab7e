"""Whether the answer is inside Markdown code at the moment."""

import re

_LONGEST_RUN = 64
_RUN = re.compile("`+|~{3,}")
_BATCH = 512


class CodeQuotes:
    """Text is digested in batches, since the question is asked only at a `<tool_call>`."""

    __slots__ = ("_open", "_unread")

    def __init__(self) -> None:
        self._open = ""
        """The run that opened the fence or the inline span."""
        self._unread = ""

    def add(self, text: str) -> None:
        self._unread = unread = self._unread + text
        if len(unread) > _BATCH:
            # A run at the end may go on in the next piece.
            certain = unread.rstrip(unread[-1]) if unread[-1] in "`~" else unread
            self._digest(certain)
            self._unread = unread[len(certain) :][:_LONGEST_RUN]

    def closer(self) -> str:
        """What would end the code that is open here, or nothing. A `<` comes next."""
        if self._unread:
            self._digest(self._unread)
            self._unread = ""
        return self._open

    def _digest(self, text: str) -> None:
        opened, pos = self._open, 0
        for found in _RUN.finditer(text) if "`" in text or "~~~" in text else ():
            run = found.group()[:_LONGEST_RUN]
            if 0 < len(opened) < 3 and text.find("\n", pos, found.start()) >= 0:
                opened = ""
            if not opened:
                opened = run
            elif run == opened or (len(opened) >= 3 and run.startswith(opened)):
                opened = ""
            pos = found.end()
        self._open = "" if len(opened) < 3 and text.find("\n", pos) >= 0 else opened
