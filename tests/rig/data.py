"""Public data that is not part of the project: real templates, tools and the GLM vocabulary."""

import json
import os
from functools import cache
from pathlib import Path

DATA = Path(os.environ.get("GLM_PLUGIN_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
HAS_DATA = (DATA / "glm4.tiktoken.xz").exists()
NO_DATA = "needs the real templates, tools and vocabulary (see GLM_PLUGIN_TEST_DATA in docs/development.md)"


@cache
def real_tools():
    files = sorted(DATA.glob("tools/*.jsonl"))
    return [json.loads(line)["tool"] for file in files for line in file.read_bytes().splitlines()]


def distinct_tools():
    return list({tool["function"]["name"]: tool for tool in reversed(real_tools())}.values())[::-1]


def real_template(name):
    return (DATA / "templates" / f"{name}.jinja").read_text(encoding="utf-8")


def template_index():
    return json.loads((DATA / "templates" / "index.json").read_bytes()) if HAS_DATA else []


def schema_suite():
    """(file name, schema, [(instance, is valid)]) for each group of the JSON Schema test suite."""
    for file in sorted(DATA.glob("json-schema-test-suite/draft2020-12/*.json")):
        for group in json.loads(file.read_bytes()):
            yield file.stem, group["schema"], [(test["data"], test["valid"]) for test in group["tests"]]
