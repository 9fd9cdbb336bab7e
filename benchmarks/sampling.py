"""Real sampling on sglang, with random weights: how many finished calls lack a required key."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.rows import report
from tests.rig.random_model import lacks_required_key, random_model, sample
from tests.rig.serve import NO_PLUGINS, stock_flags
from tests.samples import PREFERENCES, READ, WRITE

TOOLS = [WRITE, READ, PREFERENCES]
REQUESTS = 200


def counts(env):
    with random_model(stock_flags(), env) as server, ThreadPoolExecutor(8) as pool:
        choices = list(pool.map(lambda _: sample(server, TOOLS), range(REQUESTS)))
    finished = [choice for choice in choices if choice["finish_reason"] == "tool_calls"]
    return len(choices), len(finished), sum(lacks_required_key(choice, TOOLS) for choice in finished)


def main():
    names = ["Requests answered", "Ended in a call within 200 tokens", "Of those, lacking a required key"]
    for name, stock, plugin in zip(names, counts(NO_PLUGINS), counts({}), strict=True):
        report(name, str(stock), str(plugin))


if __name__ == "__main__":
    main()
