"""A limit on log lines that clients can cause."""

import logging
import threading
import time

BURST = 20
LINES_PER_SECOND = 1.0


class ThrottledLog:
    """Writes `BURST` lines at once and then one a second. A line says how many before it were dropped."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._allowance = float(BURST)
        self._last_time = time.monotonic()
        self._dropped = 0
        self._lock = threading.Lock()

    def warn(self, text: str) -> bool:
        """Whether the line was written."""
        with self._lock:
            now = time.monotonic()
            self._allowance = min(BURST, self._allowance + (now - self._last_time) * LINES_PER_SECOND)
            self._last_time = now
            if self._allowance < 1:
                self._dropped += 1
                return False
            self._allowance -= 1
            dropped, self._dropped = self._dropped, 0
        self._logger.warning("glm-plugin: %s%s", text, f" ({dropped} such lines dropped)" if dropped else "")
        return True


def quoted(text: str, length: int = 80) -> str:
    """A client's text for a log line: cut short, in quotes, and with every control character escaped."""
    return repr(text[:length]) + ("..." if len(text) > length else "")
