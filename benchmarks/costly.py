"""Schemas that are made to be costly, against real tools of the same size.

The plugin's work, and xgrammar's compile, may each take a second plus five times what real tools take.

python -m benchmarks.costly [SEED [KILOBYTES [FAMILY...]]]      such as: 0 10,100,1000 "long names"
"""

import contextlib
import json
import os
import random
import sys
import time

import xgrammar

import glm_plugin
from benchmarks.rows import report, seed
from glm_plugin.schema.limits import MAX_TOOLS
from tests.costly import FAMILIES
from tests.grammar import masks
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools
from tests.rig.model import tokenizer
from tests.samples import call, strict

KILOBYTES = "10,100"


def size_of(tools):
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())


def of_size(generate, size):
    """The family's list of about this size."""
    n = 50
    for _ in range(4):
        n = max(2, round(n * size / size_of(generate(n))))
    return generate(n)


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


def serve_afresh(tools, compiler):
    """In a copy of this process, so that no measurement fills the caches for another."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        with contextlib.ExitStack() as stack:
            stack.callback(os._exit, 0)
            os.write(writing, json.dumps(serve(tools, compiler)).encode())
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    assert answer, "the request failed"
    return json.loads(answer)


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
        real = serve_afresh(real_list(pool, kilobytes * 1000), compiler)
        allowed = [1 + 5 * seconds for seconds in real]
        report(f"Real tools, {kilobytes} kB", None, "plugin {:.2f} s, compile {:.2f} s".format(*real))
        for name in sys.argv[3:] or FAMILIES:
            taken = serve_afresh(of_size(FAMILIES[name], kilobytes * 1000), compiler)
            work, compile_time = (f"{t:.2f} s of {most:.2f}" for t, most in zip(taken, allowed, strict=True))
            report(f"{name.capitalize()}, {kilobytes} kB", None, f"plugin {work}, compile {compile_time}")
            if any(t > most for t, most in zip(taken, allowed, strict=True)):
                over.append((name, kilobytes))
    assert not over, f"over the allowance: {over}"


if __name__ == "__main__":
    main()
