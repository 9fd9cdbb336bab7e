"""The library's functions, and how the parser's time grows with its input."""

import copy
import random
from functools import partial

import glm_plugin
from benchmarks.rows import best_seconds, report, seed
from benchmarks.workloads import TOOLS, on_the_wire, workloads
from tests.rig.model import tokenizer
from tests.samples import PREFERENCES, call

OPEN_VALUE = "</think><tool_call>write_file<arg_key>content</arg_key><arg_value>"
MEGABYTE = 1_000_000
# What comes first, what is repeated, and how often.
GROWING = {
    "1 MB value": (OPEN_VALUE, "a line of <b>text</b>\n", MEGABYTE // 22),
    "1 MB JSON value": (
        "</think><tool_call>collect_preferences<arg_key>items</arg_key><arg_value>[",
        '{"tag": "a"}, ',
        MEGABYTE // 14,
    ),
    "1,000 calls": ("</think>", call("get_weather", {"city": "Oslo", "days": 3}), 1000),
    "1 MB of `<`": (OPEN_VALUE, "<", MEGABYTE),
    "1 MB of openers": ("</think>", "<tool_call>", MEGABYTE // 11),
    "1 MB of closers": (OPEN_VALUE, "</arg_value>", MEGABYTE // 12),
}


def stream(text, piece):
    parser = glm_plugin.stream_parser(TOOLS)
    for start in range(0, len(text), piece):
        parser.feed(text[start : start + piece])
    parser.feed("", final=True)


def main():
    from xgrammar import get_model_structural_tag

    schema = PREFERENCES["function"]["parameters"]
    times = (
        best_seconds(partial(function, schema), 2000) * 1e6
        for function in (copy.deepcopy, glm_plugin.reorder)
    )
    report("`reorder` of `collect_preferences`, against `deepcopy`", *times, "µs")
    stock = best_seconds(
        lambda: get_model_structural_tag("glm_4_7", TOOLS, reasoning=False).model_dump_json(), 50
    )
    ours = best_seconds(lambda: glm_plugin.structural_tag(TOOLS, tokenizer()), 50)
    report("`structural_tag`, 20 tools, repeated, against xgrammar's builder", stock * 1e6, ours * 1e6, "µs")
    for name in ("short turn", "file write"):
        output = workloads(random.Random(seed()))[name]
        parse = partial(glm_plugin.parse, on_the_wire(*output), TOOLS)
        assert len(parse().tool_calls) == len(output[2])
        report(f"`parse`, 20 tools, {name}", None, best_seconds(parse, 200) * 1e6, "µs")

    for name, (start, unit, count) in GROWING.items():
        cells = []
        for way, piece in [("whole", 2 * MEGABYTE), ("streamed", 4)]:
            small, large = (
                best_seconds(partial(stream, start + unit * n, piece), rounds=3) for n in (count // 10, count)
            )
            cells.append(f"{way} {large * 1e3:.0f} ms, {large / small:.1f} times a tenth")
        report(name, None, "; ".join(cells))


if __name__ == "__main__":
    main()
