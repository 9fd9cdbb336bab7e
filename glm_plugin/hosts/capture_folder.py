"""The folder that `GLM_PLUGIN_CAPTURE` names."""

import contextlib
import logging
import os
import re
import secrets
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from glm_plugin.hosts.throttle import ThrottledLog

VARIABLE = "GLM_PLUGIN_CAPTURE"
MAX_FILES = 1000
MAX_FOLDER_BYTES = 256 * 1024 * 1024
MAX_WAITING_BYTES = 32 * 1024 * 1024
# Names sort by age. No other file in the folder is counted or deleted.
_OWN_NAME = re.compile(r"capture-\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{8}\.(json|part)")


@cache
def capture_path() -> str | None:
    return os.environ.get(VARIABLE, "").strip() or None


class CaptureFolder:
    """Keeps the newest captures. A thread writes them, so a slow disk holds up no response.

    Several processes can share the folder without a lock: each one trims it after each file that it adds.
    """

    def __init__(self, path: str, logger: logging.Logger) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        self._logger = logger
        self._log = ThrottledLog(logger)
        self._writer = ThreadPoolExecutor(1, "glm-plugin-capture")
        self._waiting_bytes = 0
        self._lock = threading.Lock()

    def announce(self) -> None:
        try:
            self._create()
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            self._log.warn(f"cannot write captures to {self.path} ({VARIABLE}): {error.strerror}.")
        else:
            self._logger.info("glm-plugin: responses with a fault are captured in %s", self.path)

    def save(self, data: bytes) -> Path | None:
        """Where the file will appear, or None if it is dropped. Every failure is logged, and none raised."""
        with self._lock:
            has_room = self._waiting_bytes + len(data) <= MAX_WAITING_BYTES
            if has_room:
                self._waiting_bytes += len(data)
        if not has_room:
            self._log.warn(
                f"a capture was dropped, since more than {MAX_WAITING_BYTES} bytes awaited writing."
            )
            return None
        file = self.path / f"capture-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(4)}.json"
        try:
            self._writer.submit(self._store, file, data)
        except RuntimeError as error:  # The process is exiting, or can start no thread.
            self._log.warn(f"a capture was dropped: {error}.")
            return None
        return file

    def close(self) -> None:
        """Wait until all is written. Python does the same when it exits."""
        self._writer.shutdown()

    def _create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _store(self, file: Path, data: bytes) -> None:
        try:
            self._create()
            _write_whole(file, data)
            self._trim()
        except OSError as error:
            self._log.warn(f"cannot keep {file.name} in {self.path} ({VARIABLE}): {error.strerror}.")
        finally:
            with self._lock:
                self._waiting_bytes -= len(data)

    def _trim(self) -> None:
        newest_first = sorted(filter(_OWN_NAME.fullmatch, os.listdir(self.path)), reverse=True)
        files = size = 0
        for name in newest_first:
            with contextlib.suppress(FileNotFoundError):  # Another process has just deleted or renamed it.
                size += os.lstat(self.path / name).st_size
                files += 1
                if files > MAX_FILES or size > MAX_FOLDER_BYTES:
                    os.unlink(self.path / name)


def _write_whole(file: Path, data: bytes) -> None:
    """The file appears complete or not at all, and only its owner can ever read it."""
    partial = file.with_suffix(".part")
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(data)
        partial.rename(file)
    finally:
        partial.unlink(missing_ok=True)
