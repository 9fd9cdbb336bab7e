import json
from pathlib import Path


def _read(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_bytes().splitlines()]


CASES = _read("cases.jsonl")
SLIPS = _read("slips.jsonl")
