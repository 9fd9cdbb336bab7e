"""The same right and damaged outputs through stock's mask and the plugin's, on real servers."""

import contextlib
import json
import random
import sys
from collections import Counter
from functools import partial

from benchmarks.rows import report, seed
from tests.corpus import CASES, SLIPS, score, score_slips
from tests.grammar.damage import damaged
from tests.hosts.clients import ask
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools, real_template
from tests.rig.model import model_folder
from tests.rig.serve import HOST, NO_PLUGINS, Server, stock_flags
from tests.samples import call, valid_arguments

VERSIONS = {"glm-4.6": "glm" if HOST == "sglang" else "glm45", "glm-4.7": "glm47", "glm-5.3": "glm47"}
TOOLS = 12
DAMAGES_A_CALL = 25


def score_cases(servers, model, counts):
    for side, server in servers.items():
        for case in (case for case in CASES if case["model"] == model):
            counts[side, "conformance"] += not score.check(case, server.url, "glm")
        for case in (case for case in SLIPS if case["model"] == model):
            try:
                problem = score_slips.check(case, partial(score_slips.play_on_server, server.url))
            except score.Fault as fault:
                problem = str(fault)
            counts[side, case["kind"]] += problem is None
            counts[side, "trap"] += str(problem).startswith("trap")


def play(server, tools, output):
    """Where the mask refuses `output`, counted in tokens, and the calls that the client gets."""
    reply = ask(server, output, tools, script={"check_grammar": True, "chunk": 1000})
    verdict = server.seen(reply.mark)["grammar"] or {}
    calls = []
    for name, arguments in reply.raw_calls:
        with contextlib.suppress(ValueError):
            calls.append((name, json.loads(arguments)))
    return verdict.get("index", verdict.get("at")), calls


def compare_masks(servers, gap, rng, counts):
    tools = rng.sample(distinct_tools(), TOOLS)
    thought = "\n<think>Hm.</think>\n" if gap else "Hm.</think>"
    for definition in tools:
        for arguments in valid_arguments(definition, rng, 1):
            name = definition["function"]["name"]
            right = call(name, arguments, gap)
            counts["right calls"] += 1
            takes = {
                side: play(server, tools, thought + right)[0] is None for side, server in servers.items()
            }
            counts.update((side, "right calls") for side in servers if takes[side])
            if not takes["stock"]:  # Then its refusal of a damaged one says nothing of the damage.
                continue
            damages = list(damaged(right))
            for damage in rng.sample(damages, min(DAMAGES_A_CALL, len(damages))):
                plays = {side: play(server, tools, thought + damage.text) for side, server in servers.items()}
                counts["damaged"] += 1
                for side, (refused_at, calls) in plays.items():
                    counts[side, "damaged"] += refused_at is not None or calls == [(name, arguments)]
                (theirs, _), (ours, calls) = plays["stock"], plays["plugin"]
                if theirs is not None and (ours is None or theirs < ours):
                    is_repaired = ours is None and calls == [(name, arguments)]
                    counts["repaired" if is_repaired else "later"] += 1
                    print(
                        "repaired" if is_repaired else "later", theirs, ours, ascii(damage), file=sys.stderr
                    )


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    rng, counts = random.Random(seed()), Counter()
    for model, tool_parser in VERSIONS.items():
        folder = model_folder(real_template(model))
        environments = {"stock": NO_PLUGINS, "plugin": {}}
        servers = {
            side: Server(folder, stock_flags(tool_parser), env=env) for side, env in environments.items()
        }
        with servers["stock"], servers["plugin"]:
            score_cases(servers, model, counts)
            if model != "glm-5.3":
                compare_masks(servers, "\n" if model == "glm-4.6" else "", rng, counts)

    def row(name, kinds, total):
        stock, plugin = (str(sum(counts[side, kind] for kind in kinds)) for side in ("stock", "plugin"))
        report(f"{name}, of {total}", stock, plugin)

    kinds = Counter(case["kind"] for case in SLIPS)
    row("Conformance cases passed", ["conformance"], len(CASES))
    row("Slip cases passed", kinds, len(SLIPS))
    row("Slips caught in ordinary conversations", ["slip"], kinds["slip"])
    row("Slips taken, and then the stop token refused", ["trap"], kinds["slip"] + kinds["quoting-slip"])
    row("Right calls of real tools taken", ["right calls"], counts["right calls"])
    row("Damaged calls refused or read as intended", ["damaged"], counts["damaged"])
    report("Damaged calls that stock refuses and the plugin repairs exactly", None, str(counts["repaired"]))
    report("Other damaged calls that stock refuses earlier", None, str(counts["later"]))


if __name__ == "__main__":
    main()
