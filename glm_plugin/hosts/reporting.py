"""What the operator is told of each finished response and each tag."""

import contextlib
import logging
from collections import deque
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from typing import NamedTuple

from glm_plugin import __version__
from glm_plugin.cache import SizedCache
from glm_plugin.capture import Capture, Faults
from glm_plugin.grammar.tag import Tag
from glm_plugin.hosts.capture_folder import CaptureFolder, capture_path
from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.throttle import ThrottledLog, quoted
from glm_plugin.schema.relaxation import Relaxation
from glm_plugin.turn import Turn

_REMEMBERED_RELAXATIONS = 10_000


class Ending(NamedTuple):
    """Why the output stopped, in the terms of the parser's final feed."""

    cut: bool = False
    """The model did not end the turn itself."""
    stop_string: str = ""
    """What the host matched, and removed from the text."""


NATURAL_END = Ending()


class Response:
    """One choice's output and its parser. Whoever feeds the parser adds the same text to `output`."""

    __slots__ = ("output", "parser", "turn")

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.parser = turn.parser()
        # With a length of 0 it keeps nothing, and the adapters need no test for each token.
        self.output: deque[str] = deque(maxlen=None if capture_path() else 0)


def report_response(logger: logging.Logger, request_id: str, response: Response, ending: Ending) -> None:
    """Call once, after the final feed."""
    splitter, reader = response.parser.splitter, response.parser.reader
    metrics().count_repairs(splitter.repairs)
    metrics().count_response(reader)
    if splitter.repairs or reader.repairs or reader.unfinished or reader.unknown:
        _reporter(logger).report_faults(request_id, response, ending)


def report_tag(logger: logging.Logger, tag: Tag) -> None:
    metrics().count_relaxed(len({relaxation.tool for relaxation in tag.relaxed}))
    _reporter(logger).report_relaxed(tag.relaxed)


def announce_captures(logger: logging.Logger) -> None:
    """Call at start-up, so that a folder that cannot be written is known before a capture is lost."""
    if folder := _reporter(logger).folder:
        folder.announce()


class _Reporter:
    """The log lines and the captures of one process."""

    def __init__(self, logger: logging.Logger) -> None:
        path = capture_path()
        self.folder = CaptureFolder(path, logger) if path else None
        # Each has its own rate, so that a flood of one kind does not hide the other.
        self._fault_log = ThrottledLog(logger)
        self._schema_log = ThrottledLog(logger)
        self._logged: SizedCache[tuple[str, str], bool] = SizedCache(_REMEMBERED_RELAXATIONS)

    def report_faults(self, request_id: str, response: Response, ending: Ending) -> None:
        faults = Faults.met_by(response.parser)
        line = f"request {quoted(request_id)}: {', '.join(faults.kinds)}"
        if ending.cut:
            line += "; the output was cut"
        if self.folder:
            capture = Capture.of(
                response.turn,
                "".join(response.output),
                cut=ending.cut,
                stop_string=ending.stop_string,
                faults=faults,
                request_id=request_id,
                versions=_versions(),
            )
            try:
                file = self.folder.save(capture.as_bytes())
            except (TypeError, ValueError, RecursionError):  # A host used offline takes any object.
                file = None
            line += f"; captured in {file}" if file else "; it could not be captured"
        self._fault_log.warn(line)

    def report_relaxed(self, relaxations: Iterable[Relaxation]) -> None:
        for relaxation in relaxations:
            tool, keyword = key = quoted(relaxation.tool), quoted(relaxation.keyword)
            if self._logged.get(key):
                continue
            line = (
                f"tool {tool}: {keyword} at {quoted(relaxation.path)} is not enforced. "
                "`glm-plugin check` lists all that is relaxed in a tool, and why."
            )
            if not self._schema_log.warn(line):
                return  # The rest is logged when these tools come again.
            self._logged.put(key, True, 1)


@cache
def _reporter(logger: logging.Logger) -> _Reporter:
    return _Reporter(logger)


@cache
def _versions() -> dict[str, str]:
    versions = {"glm-plugin": __version__}
    for package in ("vllm", "sglang", "xgrammar"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
