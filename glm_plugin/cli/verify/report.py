"""Rates with their uncertainty, for one server."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from glm_plugin.cli.verify.judge import FailedReply, Verdict

_Z = statistics.NormalDist().inv_cdf(0.975)


class Rate(BaseModel):
    """`low` and `high` are the 95% Wilson interval."""

    count: int
    total: int
    rate: float | None
    low: float
    high: float

    @classmethod
    def of(cls, count: int, total: int) -> "Rate":
        centre = (count + _Z**2 / 2) / (total + _Z**2)
        spread = _Z * math.sqrt(count * (total - count) / max(total, 1) + _Z**2 / 4) / (total + _Z**2)
        low, high = (round(abs(bound), 4) for bound in (centre - spread, centre + spread))
        return cls(count=count, total=total, rate=count / total if total else None, low=low, high=high)

    def __str__(self) -> str:
        return "-" if self.rate is None else f"{self.count}/{self.total} ({self.low:.0%}-{self.high:.0%})"


class Latency(BaseModel):
    """Seconds to a whole reply. `low` and `high` are the median's 95% interval, by rank."""

    median: float
    low: float
    high: float
    p95: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Latency":
        ranked, count = sorted(seconds), len(seconds)
        outer = max(0, math.floor(count / 2 - _Z * math.sqrt(count) / 2) - 1)
        p95 = ranked[math.ceil(0.95 * count) - 1]
        return cls(median=statistics.median(ranked), low=ranked[outer], high=ranked[-1 - outer], p95=p95)

    def __str__(self) -> str:
        return f"{self.median:.2f} s ({self.low:.2f}-{self.high:.2f}), p95 {self.p95:.2f} s"


class Summary(BaseModel):
    ok: bool
    right_replies: Rate
    calls_returned: Rate
    """Replies with at least one call, of those that were offered a tool to use."""
    schema_valid_calls: Rate
    leaks: Rate
    runs_to_max_tokens: Rate
    failed_requests: Rate
    latency: Latency
    faults: dict[str, int]
    failed_reply: FailedReply | None
    """One reply with the commonest fault, if the check failed."""

    @classmethod
    def of(cls, verdicts: Sequence[Verdict], min_rate: float) -> "Summary":
        total = len(verdicts)
        right = sum(not verdict.faults for verdict in verdicts)
        ok = right / total >= min_rate
        faults = dict(Counter(fault for verdict in verdicts for fault in verdict.faults).most_common(3))
        examples = (v.failed_reply for fault in faults for v in verdicts if fault in v.faults)
        return cls(
            ok=ok,
            right_replies=Rate.of(right, total),
            calls_returned=Rate.of(
                sum(v.calls > 0 for v in verdicts if v.may_call), sum(v.may_call for v in verdicts)
            ),
            schema_valid_calls=Rate.of(sum(v.valid_calls for v in verdicts), sum(v.calls for v in verdicts)),
            leaks=Rate.of(sum(verdict.leaked for verdict in verdicts), total),
            runs_to_max_tokens=Rate.of(sum(verdict.ran_to_max_tokens for verdict in verdicts), total),
            failed_requests=Rate.of(sum(verdict.failed_request for verdict in verdicts), total),
            latency=Latency.of([verdict.seconds for verdict in verdicts]),
            faults=faults,
            failed_reply=None if ok else next(examples),
        )


class ServerReport(BaseModel):
    url: str
    model: str
    plugin: str | None
    """The plugin's version, where `/metrics` shows it."""
    ok: bool
    skipped_apis: dict[str, str]
    """Each API that the server lacks, with its answer."""
    retries: int
    overall: Summary
    checks: dict[str, Summary]


def summarise(verdicts: dict[str, list[Verdict]], min_rate: float) -> tuple[Summary, dict[str, Summary]]:
    """The summary of all replies, which is `ok` only if each check's is, and those of the checks."""
    checks = {check: Summary.of(some, min_rate) for check, some in verdicts.items()}
    overall = Summary.of([verdict for some in verdicts.values() for verdict in some], min_rate=0)
    overall.ok = all(summary.ok for summary in checks.values())
    return overall, checks


class Report(BaseModel):
    ok: bool
    servers: list[ServerReport]
