"""What our tag and xgrammar's own `glm_4_7` tag accept, and how their compile time grows, on real tools."""

import random
import statistics
import time
from collections import Counter

import xgrammar

import glm_plugin
from benchmarks.rows import cpu_seconds, report, seed
from tests.grammar import masks
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools, real_tools
from tests.rig.model import tokenizer
from tests.samples import call, strict, valid_arguments

WALKS = 10_000
BUILDERS = {
    "stock": lambda tools: xgrammar.get_model_structural_tag(
        "glm_4_7", list(map(strict, tools)), reasoning=False
    ).model_dump_json(),
    "default": lambda tools: glm_plugin.structural_tag(tools, tokenizer()),
    "strict": lambda tools: glm_plugin.structural_tag(list(map(strict, tools)), tokenizer()),
}
OURS = {"default": "", "strict": ", strict tag"}


class Compilers:
    """One for each tag, warmed on other tools."""

    def __init__(self, warm_up):
        self._compilers = {kind: new_compiler() for kind in BUILDERS}
        self.cold = self.compile(warm_up)[1]

    def compile(self, tools):
        grammars, seconds = {}, {}
        for kind, build in BUILDERS.items():
            tag, started = build(tools), time.process_time()
            grammars[kind] = self._compilers[kind].compile_structural_tag(tag)
            seconds[kind] = time.process_time() - started
        return grammars, seconds


def new_compiler():
    return xgrammar.GrammarCompiler(masks.tokenizer_info(), max_threads=1)


def report_each(name, values, unit):
    for kind, suffix in OURS.items():
        report(name + suffix, values["stock"], values[kind], unit)


def measure_lists(rng):
    tools = rng.sample(distinct_tools(), len(distinct_tools()))
    warm_up, pool = tools[:30], tools[30:]
    for size, count in [(10, 15), (50, 9), (200, 3)]:
        compilers = Compilers(warm_up)
        lists = [pool[start : start + size] for start in range(0, size * count, size)]
        seconds = [compilers.compile(some)[1] for some in lists]
        medians = {kind: statistics.median(times[kind] for times in seconds) * 1e3 for kind in BUILDERS}
        report_each(f"Compile, {size} unseen tools", medians, "ms")
        if size < 200:
            report(
                f"Compile, {size} tools, against sglang's EBNF",
                sglang_ebnf_ms(warm_up, lists[:3]),
                medians["default"],
                "ms",
            )
    report_each(
        "Compile, 30 tools, new compiler", {kind: s * 1e3 for kind, s in compilers.cold.items()}, "ms"
    )
    return warm_up


def sglang_ebnf_ms(warm_up, lists):
    from sglang.srt.entrypoints.openai.protocol import Tool
    from sglang.srt.function_call.function_call_parser import FunctionCallParser

    def ebnf(tools):
        return FunctionCallParser([Tool(**tool) for tool in tools], "glm47").get_structure_constraint("auto")[
            1
        ]

    compiler = new_compiler()
    compiler.compile_grammar(ebnf(warm_up))
    return statistics.median(cpu_seconds(compiler.compile_grammar, ebnf(tools)) for tools in lists) * 1e3


def measure_each_tool(rng, warm_up):
    compilers, slowest, counts = Compilers(warm_up), dict.fromkeys(BUILDERS, 0.0), Counter()
    for definition in real_tools():
        grammars, seconds = compilers.compile([definition])
        slowest = {kind: max(slowest[kind], seconds[kind] * 1e3) for kind in BUILDERS}
        name, schema = definition["function"]["name"], definition["function"]["parameters"]
        for arguments in valid_arguments(definition, rng, 4):
            lacking = masks.without_each_required_key(schema, arguments)
            counts.update({"valid": 1, "lacking": len(lacking)})
            for kind, grammar in grammars.items():
                counts["valid", kind] += masks.allows(grammar, call(name, arguments))
                counts["lacking", kind] += sum(
                    not masks.allows(grammar, call(name, smaller)) for smaller in lacking
                )
    report_each("Compile, slowest single tool", slowest, "ms")
    for key, name in [
        ("valid", "Valid calls accepted, keys shuffled"),
        ("lacking", "Calls lacking a required key, blocked"),
    ]:
        report_each(
            f"{name}, of {counts[key]:,}",
            {kind: f"{counts[key, kind] / counts[key]:.2%}" for kind in BUILDERS},
            "",
        )


def walk_everywhere(rng):
    """`masks.walk` itself fails on a dead end, or where the mask and `accept_token` disagree."""
    for kind, suffix in OURS.items():
        finished = calls = 0
        for index in range(WALKS // 50):
            tools = [strict(tool) if kind == "strict" else tool for tool in rng.sample(distinct_tools(), 10)]
            grammar = masks.compile_tag(tools, tool_choice=["auto", "required"][index % 2])
            for text in filter(None, (masks.walk(grammar, rng) for _ in range(50))):
                message, faults = masks.faults_of_turn(text, tools)
                assert not faults, (faults, text)
                finished, calls = finished + 1, calls + len(message.tool_calls)
        report(
            f"{WALKS:,} random walks{suffix}", None, f"{finished:,} finished, with {calls:,} calls, all valid"
        )


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    rng = random.Random(seed())
    measure_each_tool(rng, warm_up=measure_lists(rng))
    walk_everywhere(rng)


if __name__ == "__main__":
    main()
