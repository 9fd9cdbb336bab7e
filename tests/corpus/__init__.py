import json
from pathlib import Path

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]
