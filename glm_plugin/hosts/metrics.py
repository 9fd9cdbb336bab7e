"""Counters on the host's own `/metrics`. Their labels are fixed, so they hold no user text."""

from collections.abc import Iterable
from functools import cache

from glm_plugin import __version__
from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.reader import CallReader

INFO_METRIC = "glm_plugin_info"


class Metrics:
    def __init__(self) -> None:
        # The client picks its storage when it is imported, which must be after the host has set
        # PROMETHEUS_MULTIPROC_DIR. Then the host sums these over its processes.
        from prometheus_client import Counter, Gauge

        # An `Info` does not work across processes. With `livemax`, all of them give one sample of 1.
        info = Gauge(
            INFO_METRIC, "The active release of glm-plugin.", ["version"], multiprocess_mode="livemax"
        )
        info.labels(__version__).set(1)
        repairs = Counter("glm_plugin_repairs", "Departures from GLM's format that the parser met.", ["kind"])
        self._repairs = {kind: repairs.labels(kind.value) for kind in Repair}
        self._calls = Counter("glm_plugin_calls", "Tool calls returned.")
        self._unfinished = Counter("glm_plugin_unfinished_calls", "Calls returned with incomplete arguments.")
        self._unknown = Counter(
            "glm_plugin_unknown_tools", "Calls of tools that the request did not declare."
        )
        self._relaxed = Counter("glm_plugin_relaxed_schemas", "Tools sent with a partly unenforced schema.")

    def count_repairs(self, repairs: Iterable[Repair]) -> None:
        for repair in repairs:
            self._repairs[repair].inc()

    def count_response(self, reader: CallReader) -> None:
        self.count_repairs(reader.repairs)
        if reader.calls:
            self._calls.inc(reader.calls)
        if reader.unfinished:
            self._unfinished.inc(len(reader.unfinished))
        if reader.unknown:
            self._unknown.inc(reader.unknown)

    def count_relaxed(self, tools: int) -> None:
        self._relaxed.inc(tools)


@cache
def metrics() -> Metrics:
    return Metrics()
