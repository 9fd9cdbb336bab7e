"""The conformance cases on vLLM's Rust frontend, where no plugin runs, beside Python with the plugin."""

from benchmarks.rows import report
from tests.corpus import CASES, score
from tests.rig.environments import PROJECT
from tests.rig.model import model_folder, template
from tests.rig.serve import NO_PLUGINS, Server, stock_flags

ENGINE = [PROJECT / "tests" / "rig" / "vllm_engine.py"]
RUST = {**NO_PLUGINS, "VLLM_USE_RUST_FRONTEND": "1"}
# Rust tells the two names apart, for the reasoning parser too.
PARSERS = {"4.6": "glm45", "4.7": "glm47", "5.3": "glm47"}


def passed(cases, server):
    return sum(not score.check(case, server.url, "glm") for case in cases)


def main():
    totals = [0, 0]
    for version, parser in PARSERS.items():
        cases = [case for case in CASES if case["model"] == f"glm-{version}"]
        model, flags = model_folder(template(version)), stock_flags(parser, parser)
        rust, plugin = Server(model, flags, env=RUST, program=ENGINE), Server(model, flags)
        with rust, plugin:
            counts = [passed(cases, server) for server in (rust, plugin)]
        report(f"GLM-{version} cases passed, of {len(cases)} (stock is Rust)", *map(str, counts))
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
    report(f"All cases passed, of {len(CASES)} (stock is Rust)", *map(str, totals))


if __name__ == "__main__":
    main()
