"""What each of the three rules costs to compile and at each step of a turn, beside xgrammar's own tag."""

import json
import random
import statistics
import time
from collections import defaultdict

import xgrammar

import glm_plugin
from benchmarks.rows import report, seed
from glm_plugin import Quoting, Start
from tests.grammar import masks
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools
from tests.rig.model import tokenizer, vocabulary_size
from tests.samples import strict, valid_arguments

LISTS = 7
PROSE = 'The report (see `notes.md`) lists three open items, and "each one" needs a short reply. '
CODE = 'def f(a, b):\n    if a < b:\n        return f"<p>{a}</p>"\n    return ["x", "y"]\n'
MARKED = 'OPEN = "<tool_call>"\nPAIR = "<arg_key>k</arg_key><arg_value>v</arg_value>"\nEND = "</arg_value>"\n'
BUILDERS = {
    "stock": lambda tools: xgrammar.get_model_structural_tag(
        "glm_4_7", list(map(strict, tools)), reasoning=True
    ).model_dump_json(),
    **{
        rule: lambda tools, rule=rule: glm_plugin.structural_tag(
            tools, tokenizer(), prompt=Start.REASONING, quoting=rule
        )
        for rule in Quoting
    },
}


def in_declared_order(value, schema):
    """So that stock accepts it too. Unions and references are left shuffled."""
    if isinstance(value, list):
        return [in_declared_order(item, schema.get("items") or {}) for item in value]
    properties = schema.get("properties")
    if not isinstance(value, dict) or not properties:
        return value
    return {key: in_declared_order(value[key], sub) for key, sub in properties.items() if key in value}


def turn(function, arguments, indent=None, file=CODE):
    """Each token of a turn that makes this call, with the part of the turn that it is in."""
    parts = [("reasoning", PROSE + "</think>"), ("prose", PROSE + "<tool_call>"), ("frame", function["name"])]
    for key, value in in_declared_order(arguments, function["parameters"]).items():
        parts.append(("frame", f"<arg_key>{key}</arg_key><arg_value>"))
        if not isinstance(value, str):
            parts.append(
                ("JSON values", json.dumps(value, ensure_ascii=False, indent=indent) + "</arg_value>")
            )
        else:
            parts.append(("raw values", (file if " " in value else value) + "</arg_value>"))
    return [
        (part, token) for part, text in [*parts, ("frame", "</tool_call>")] for token in masks.encode(text)
    ]


def step_times(grammar, tokens):
    """For each token its part, and the microseconds of its mask and of its whole step. None if refused."""
    bitmask, passes = xgrammar.allocate_token_bitmask(1, vocabulary_size()), []
    for _ in range(2):
        matcher, times = xgrammar.GrammarMatcher(grammar), []
        for _, token in tokens:
            started = time.thread_time_ns()
            matcher.fill_next_token_bitmask(bitmask)
            masked = time.thread_time_ns()
            if not matcher.accept_token(token):
                return None
            times.append(((masked - started) / 1e3, (time.thread_time_ns() - started) / 1e3))
        passes.append(times)
    return [(part, *min(times)) for (part, _), *times in zip(tokens, *passes, strict=True)]


def time_turns(grammars, tools, rng, steps):
    for definition in tools:
        for arguments in valid_arguments(definition, rng, 1, words=PROSE.split()):
            for indent in (None, 2):
                tokens = turn(definition["function"], arguments, indent)
                runs = {kind: step_times(grammar, tokens) for kind, grammar in grammars.items()}
                for kind, run in runs.items() if all(runs.values()) else ():
                    if indent is None:
                        steps[kind] += run
                    else:
                        steps[kind] += [("indented JSON", *t) for part, *t in run if part == "JSON values"]
            quoting = step_times(grammars[Quoting.ALL], turn(definition["function"], arguments, file=MARKED))
            steps["marked"] += [step for step in quoting or () if step[0] == "raw values"]


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    rng = random.Random(seed())
    pool = rng.sample(distinct_tools(), len(distinct_tools()))
    compilers = {kind: xgrammar.GrammarCompiler(masks.tokenizer_info(), max_threads=1) for kind in BUILDERS}
    compiles, steps = defaultdict(list), defaultdict(list)
    for start in range(0, 50 * (LISTS + 1), 50):
        tools, grammars = pool[start : start + 50], {}
        for kind, build in BUILDERS.items():
            tag, started = build(tools), time.process_time()
            grammars[kind] = compilers[kind].compile_structural_tag(tag)
            compiles[kind].append((time.process_time() - started) * 1e3)
        time_turns(grammars, tools, rng, steps)

    def mean_mask(kind, part):
        return statistics.fmean(mask for name, mask, _ in steps[kind] if name == part)

    def mean_step(kind):
        return statistics.fmean(step for name, _, step in steps[kind] if name != "indented JSON")

    figures = [
        ("compile, 50 tools, new compiler", lambda kind: compiles[kind][0], "ms"),
        ("compile, 50 unseen tools", lambda kind: statistics.median(compiles[kind][1:]), "ms"),
        *(
            (f"mask in {part}", lambda kind, part=part: mean_mask(kind, part), "µs")
            for part in ("reasoning", "prose", "frame", "raw values", "JSON values", "indented JSON")
        ),
        ("slowest mask", lambda kind: max(mask for _, mask, _ in steps[kind]), "µs"),
        ("a step: mask and accept", mean_step, "µs"),
    ]
    for rule in Quoting:
        for name, figure, unit in figures:
            report(f"Rule {rule}: {name}", figure("stock"), figure(rule), unit)
    report("Rule all: mask in a file with markers", None, mean_mask("marked", "raw values"), "µs")
    report("Rule all: slowest mask there", None, max(mask for _, mask, _ in steps["marked"]), "µs")


if __name__ == "__main__":
    main()
