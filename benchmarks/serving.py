"""The HTTP process's CPU per token. It includes the host's own work and, on vLLM, the scripted engine's."""

import random

from benchmarks.rows import report, seed
from benchmarks.servers import seconds_per_request, stock_and_plugin
from benchmarks.workloads import TOOLS, on_the_wire, workloads
from tests.hosts.clients import ask
from tests.rig.model import tokenizer

CHAT_STREAMS = [
    "short turn",
    "long reasoning",
    "nested JSON",
    "parallel calls",
    "long answer",
    "CJK file",
    "markup file",
]
# (workload, API, streamed, tokens a step)
PLAYS = [
    ("file write", "chat", True, 1),
    *((name, "chat", True, 1) for name in CHAT_STREAMS),
    *(("file write", "chat", True, step) for step in (5, 50)),
    *(("file write", api, True, 1) for api in ("responses", "messages")),
    *(("file write", api, False, 50) for api in ("chat", "responses", "messages")),
]


def main():
    outputs = workloads(random.Random(seed()))
    with stock_and_plugin() as servers:
        for name, api, stream, step in PLAYS:
            text = on_the_wire(*outputs[name])
            tokens = len(tokenizer().encode(text))

            def send(server, _, text=text, api=api, stream=stream, step=step, expected=outputs[name]):
                reply = ask(server, text, TOOLS, api, stream, script={"chunk": step})
                assert reply.parts == expected, (server.url, reply)

            requests = min(48, max(8, 12_000 * step // tokens))
            times = [seconds / tokens * 1e6 for seconds in seconds_per_request(servers, send, requests)]
            way = f"streamed{f', {step} tokens a step' * (step > 1)}" if stream else "whole"
            report(f"HTTP, {name}, {api} {way}", *times, "µs")


if __name__ == "__main__":
    main()
