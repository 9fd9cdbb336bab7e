"""Measure stock and the plugin side by side, checking that the results are right.

python benchmarks/run.py                       everything, about two hours
python benchmarks/run.py parser grammar        some suites
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.rows import PREFIX, Row, table
from tests.rig.environments import NEWEST, prepare, run

VLLM, SGLANG = NEWEST
# The grammar's figures do not depend on the host, and only sglang runs a model on a CPU.
SUITES = {
    "turns": NEWEST,
    "peers": NEWEST,
    "slips": NEWEST,
    "parser": NEWEST,
    "serving": NEWEST,
    "requests": NEWEST,
    "overhead": NEWEST,
    "library": (SGLANG,),
    "masks": (SGLANG,),
    "grammar": (SGLANG,),
    "costly": (SGLANG,),
    "rust": (VLLM,),
    "detection": (SGLANG,),
    "sampling": (SGLANG,),
}


def main():
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("suites", nargs="*", help=", ".join(SUITES))
    cli.add_argument("--host", choices=["vllm", "sglang"])
    cli.add_argument("--seed", type=int, default=0)
    options = cli.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        cli.error(f"no such suite: {', '.join(unknown)}")

    pythons = {release: prepare(release) for release in NEWEST if release.startswith(options.host or "")}
    for suite in options.suites or SUITES:
        for release in (release for release in SUITES[suite] if release in pythons):
            command = pythons[release], "-m", f"benchmarks.{suite}", options.seed
            lines = run(*command, stdout=subprocess.PIPE, text=True).stdout.splitlines()
            rows = [Row(*json.loads(line.removeprefix(PREFIX))) for line in lines if line.startswith(PREFIX)]
            print(f"\n### {suite}, {release}\n\n{table(rows)}", flush=True)


if __name__ == "__main__":
    main()
