"""The HTTP process's CPU per request, by the number of real tools, and its memory over many requests."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.rows import report, seed
from benchmarks.servers import seconds_per_request, stock_and_plugin
from tests.rig.data import HAS_DATA, NO_DATA, distinct_tools
from tests.samples import READ, call

OUTPUT = "Hm.</think>" + call("read", {"path": "a"})
MEMORY_REQUESTS = 10_000


def unseen(tools, number):
    """The same work as `tools`, but no schema that any cache has met."""
    functions = (tool["function"] for tool in tools)
    return [
        {"type": "function", "function": {**f, "parameters": {**f["parameters"], "title": f"T{number}"}}}
        for f in functions
    ]


def send(server, mark, tools, filler=""):
    request = {"model": "glm", "messages": [{"role": "user", "content": filler + mark}], "tools": tools}
    message = (
        server.http.post("/v1/chat/completions", json=request)
        .raise_for_status()
        .json()["choices"][0]["message"]
    )
    assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"path": "a"}


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    rng = random.Random(seed())
    with stock_and_plugin() as servers:
        marks = {server: server.script(OUTPUT, chunk=50) for server in servers}

        def measure(name, tools_for, requests, filler=""):
            times = seconds_per_request(
                servers, lambda s, n: send(s, marks[s], tools_for(n), filler), requests
            )
            report(name, *(seconds * 1e3 for seconds in times), "ms")

        for size, requests in [(1, 200), (10, 96), (50, 32), (200, 16)]:
            lists = [[READ, *rng.sample(distinct_tools(), size - 1)] for _ in range(4)]
            for kind, tools_for in [
                ("repeated", lambda n, lists=lists: lists[n % 4]),
                ("new", lambda n, lists=lists: unseen(lists[n % 4], n)),
            ]:
                measure(f"Request, {kind} tool list of {size}", tools_for, requests)
        measure("Request, prompt of 100,000 tokens", lambda _: [READ], 8, filler=" word" * 100_000)

        plugin, tools = servers[1], [READ, *rng.sample(distinct_tools(), 4)]
        with ThreadPoolExecutor(4) as pool:
            for first in range(0, MEMORY_REQUESTS, 2500):
                numbers = range(10**6 + first, 10**6 + first + 2500)
                list(pool.map(lambda n: send(plugin, marks[plugin], unseen(tools, n)), numbers))
                memory = psutil.Process(plugin.process.pid).memory_info().rss / 1e6
                report(f"Memory after {first + 2500:,} distinct lists", None, memory, "MB")


if __name__ == "__main__":
    main()
