"""One measurement, on its way from a suite's process to the report."""

import json
import sys
import time
from typing import NamedTuple

PREFIX = "ROW "


class Row(NamedTuple):
    name: str
    stock: float | str | None
    plugin: float | str
    unit: str = ""

    @property
    def ratio(self):
        return self.stock / self.plugin if isinstance(self.stock, float) else None


def report(*fields):
    print(PREFIX + json.dumps(Row(*fields)), flush=True)


def seed():
    return int(sys.argv[1]) if len(sys.argv) > 1 else 0


def cpu_seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def best_seconds(function, repeats=1, rounds=5):
    """CPU time of one call, from the fastest round."""
    return min(cpu_seconds(lambda: [function() for _ in range(repeats)]) for _ in range(rounds)) / repeats


def table(rows):
    def cell(value, unit):
        if isinstance(value, float):
            return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
        return value or ""

    lines = ["| | Stock | Plugin | Ratio |", "|---|--:|--:|--:|"]
    for row in rows:
        ratio = f"{row.ratio:.{2 if row.ratio < 3 else 1}f}x" if row.ratio else ""
        lines.append(f"| {row.name} | {cell(row.stock, row.unit)} | {cell(row.plugin, row.unit)} | {ratio} |")
    return "\n".join(lines)
