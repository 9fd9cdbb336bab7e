"""Schemas that are made to be costly, against real tools of the same size.

The plugin's work, and xgrammar's compile, may each take a second plus five times what real tools take.
Each family is tried in each of the `LAYOUTS`.

python -m benchmarks.costly [SEED [KILOBYTES [FAMILY...]]]      such as: 0 100,4000 "long names"
"""

import contextlib
import json
import math
import os
import random
import resource
import signal
import sys
import time
from functools import partial
from itertools import product

import xgrammar

import glm_plugin
from benchmarks.rows import report, seed
from glm_plugin.schema.limits import MAX_TOOLS
from tests.costly import FAMILIES, LAYOUTS, size_of
from tests.grammar import masks
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools
from tests.rig.model import tokenizer
from tests.samples import call, strict

KILOBYTES = "10,100,1000,4000"
SECONDS_UNTIL_GIVING_UP = 90


def real_list(pool, size):
    """Past the end of the pool its tools come again, with new names and keys, so that they are new work."""
    tools, total = [], 0
    while total < size and len(tools) < MAX_TOOLS:
        round_number, at = divmod(len(tools), len(pool))
        tools.append(renamed(pool[at], "x" * round_number))
        total += size_of(tools[-1])
    return tools


def renamed(definition, prefix):
    function = definition["function"]
    schema = dict(function.get("parameters") or {})
    schema["properties"] = {prefix + key: sub for key, sub in (schema.get("properties") or {}).items()}
    schema["required"] = [prefix + key for key in schema.get("required") or ()]
    return {**definition, "function": {**function, "name": prefix + function["name"], "parameters": schema}}


def serve(tools, compiler):
    """CPU seconds for the plugin's part of a request and its response, and for the compile."""
    started = time.process_time()
    glm_plugin.reorder_tools(tools)
    tag = glm_plugin.structural_tag(tools, tokenizer())
    arguments = {"p0": {"a": [1]}, "inner": {"p1": "x"}, "a" * 50: 1}
    glm_plugin.parse("</think>" + call(tools[0]["function"]["name"], arguments), tools)
    built = time.process_time()
    compiler.compile_structural_tag(tag)
    return built - started, time.process_time() - built


def serve_afresh(make_tools, compiler):
    """The result of `serve`, and the megabytes that it took at its peak.

    It runs in a copy of this process, so that no measurement fills the caches for another.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        with contextlib.ExitStack() as stack:
            stack.callback(os._exit, 0)
            tools = make_tools()
            before = peak_megabytes()
            signal.alarm(SECONDS_UNTIL_GIVING_UP)
            seconds = serve(tools, compiler)
            os.write(writing, json.dumps([seconds, peak_megabytes() - before]).encode())
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer) if answer else ([math.inf, math.inf], math.inf)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    pool = random.Random(seed()).sample(distinct_tools(), len(distinct_tools()))
    warm_up, pool = pool[:30], pool[30:]
    compiler = xgrammar.GrammarCompiler(masks.tokenizer_info(), max_threads=1)
    serve(warm_up, compiler)
    serve(list(map(strict, warm_up)), compiler)

    over = []
    for kilobytes in map(int, (sys.argv[2] if len(sys.argv) > 2 else KILOBYTES).split(",")):
        size = kilobytes * 1000
        real, megabytes = serve_afresh(partial(real_list, pool, size), compiler)
        assert megabytes < math.inf, "the real tools failed"
        allowed = [1 + 5 * seconds for seconds in real]
        figures = "plugin {:.2f} s, compile {:.2f} s, {:.0f} MB".format(*real, megabytes)
        report(f"Real tools, {kilobytes} kB", None, figures)
        for name, layout in product(sys.argv[3:] or FAMILIES, LAYOUTS):
            taken, megabytes = serve_afresh(partial(LAYOUTS[layout], FAMILIES[name], size), compiler)
            work, compile_time = (f"{t:.2f} s of {most:.2f}" for t, most in zip(taken, allowed, strict=True))
            case = f"{name.capitalize()}, {layout}, {kilobytes} kB"
            report(case, None, f"plugin {work}, compile {compile_time}, {megabytes:.0f} MB")
            if any(t > most for t, most in zip(taken, allowed, strict=True)):
                over.append(case)
    assert not over, f"failed, or over the allowance: {over}"


if __name__ == "__main__":
    main()
