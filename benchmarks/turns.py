"""The HTTP process's CPU on each turn of a coding agent's session, and the wall time to its first text.

python -m benchmarks.turns SEED [VERSION:API ...]        such as 4.7:chat or 5.3:messages

Two servers take turns at one streamed session. Each API gets a session of its own, so a cache can help
only with what that session has already sent.
"""

import json
import random
import statistics
import sys
import time
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks import sessions
from benchmarks.rows import best_seconds, report, seed
from glm_plugin.token_cache import TokenCache
from tests.rig.data import HAS_DATA, NO_DATA, real_template
from tests.rig.model import glm53_folder, model_folder, tokenizer
from tests.rig.serve import NO_PLUGINS, Server, stock_flags

PLAYS = ["4.7:chat", "4.7:messages", "4.7:responses", "5.3:chat"]
SIZES = (10_000, 30_000, 100_000)
LEAN_RIG = [Path(__file__).with_name("lean_rig.py")]


class Cost(NamedTuple):
    tokens: int
    cpu: float
    first_text: float
    """Both times are in milliseconds."""


def cpu_seconds_of(process):
    """Linux's clock of one process, with all its threads. The one in /proc counts in steps of 10 ms."""
    return time.clock_gettime(~process.pid << 3 | 2)


def read_event(event):
    """The prompt's size, the reasoning and the argument text in one event of any of the three APIs."""
    usage = (event.get("message") or event.get("response") or event).get("usage") or {}
    tokens = usage.get("prompt_tokens") or usage.get("input_tokens") or 0
    delta = (event.get("choices") or [event])[0].get("delta") or {}
    if isinstance(delta, str):
        return tokens, delta * ("reasoning" in event["type"]), delta * ("arguments" in event["type"])
    reasoning = delta.get("reasoning") or delta.get("reasoning_content") or delta.get("thinking")
    pieces = [call["function"].get("arguments") or "" for call in delta.get("tool_calls") or ()]
    return tokens, reasoning, "".join(pieces) + (delta.get("partial_json") or "")


def play(server, api, session, number, **fields):
    """One turn, whose call is checked."""
    turn = session.turns[number]
    path, body = api(session, session.turns[:number])
    content = json.dumps({"model": "glm", "stream": True, **body, **fields})
    script = {"id": turn.id, "token_ids": tokenizer().encode(turn.output)}
    server.http.post("/rig/script", json=script).raise_for_status()

    cpu, started = cpu_seconds_of(server.process), time.perf_counter()
    with server.http.stream(
        "POST", path, content=content, headers={"Content-Type": "application/json"}
    ) as reply:
        lines = [(time.perf_counter(), line) for line in reply.iter_lines() if line.startswith("data: {")]
    cpu = cpu_seconds_of(server.process) - cpu

    events = [(arrived, *read_event(json.loads(line.removeprefix("data:")))) for arrived, line in lines]
    arguments = "".join(piece for *_, piece in events)
    assert json.loads(arguments or "null") == turn.arguments, (server.url, path, reply.status_code, arguments)
    first_text = next(arrived for arrived, _, reasoning, _ in events if reasoning) - started
    return Cost(max(tokens for _, tokens, *_ in events), cpu * 1e3, first_text * 1e3)


def replay(servers, api, session):
    """The costs of all turns, for each server."""
    played = [[play(server, api, session, n) for server in servers] for n in range(len(session.turns))]
    # Required-first order may move a token or two in the tool list. The history must cost the same.
    gaps = {ours.tokens - stock.tokens for stock, ours in played}
    assert len(gaps) == 1 and abs(min(gaps)) < played[0][0].tokens / 100, gaps
    return list(zip(*played, strict=True))


def near(costs, size, field):
    nearest = sorted(costs[1:], key=lambda cost: abs(cost.tokens - size))[:5]
    return statistics.median(getattr(cost, field) for cost in nearest)


def compare(servers, version, api, rng, tools):
    name = f"GLM-{version}, {api.__name__}"
    replay(servers, api, sessions.new_session(rng, tools, 15_000))  # It warms both servers up.
    session = sessions.new_session(rng, tools, 1.05 * SIZES[-1])
    sides = replay(servers, api, session)
    totals = (sum(cost.cpu for cost in side) for side in sides)
    report(f"{name}, a session of {len(session.turns)} turns", *totals, "ms")
    for size in SIZES:
        report(f"{name}, a turn at {size:,} tokens", *(near(side, size, "cpu") for side in sides), "ms")
    report(f"{name}, time to its first text", *(near(side, SIZES[-1], "first_text") for side in sides), "ms")

    # Under a new salt, nothing of the prompt has been seen before.
    last = len(session.turns) - 1
    unseen = [[play(each, api, session, last, cache_salt=f"s{n}").cpu for each in servers] for n in range(5)]
    report(f"{name}, a prompt never seen before", *map(statistics.median, zip(*unseen, strict=True)), "ms")


def report_growth(rng, tools):
    def seconds_for_a_known_prompt(tokens):
        turns = sessions.new_session(rng, tools, 110_000).turns
        text = "".join(f"<|assistant|>{turn.output}<|observation|>{turn.result}" for turn in turns)
        cache = TokenCache(tokenizer(), 64 * 1024 * 1024)
        encode = partial(cache.encode, text * (tokens // 100_000) + "<|assistant|>", (), tokenizer().encode)
        return best_seconds(encode) / len(encode().ids) * tokens

    small, large = map(seconds_for_a_known_prompt, (100_000, 1_000_000))
    report("The token cache alone, 100,000 known tokens", None, small * 1e3, "ms")
    report("The same for ten times the tokens", None, large * 1e3, "ms")


def main():
    if not HAS_DATA:
        report("An agent's session", None, f"not measured: it {NO_DATA}")
        return
    rng = random.Random(seed())
    tools = sessions.agent_tools(rng)
    for version, plays in groupby((each.split(":") for each in sys.argv[2:] or PLAYS), lambda play: play[0]):
        # sglang has a renderer and a cache of its own for GLM-5.3, if the architecture matches the template.
        model = (glm53_folder if version == "5.3" else model_folder)(real_template(f"glm-{version}"))
        stock, plugin = (Server(model, stock_flags(), env=env, program=LEAN_RIG) for env in (NO_PLUGINS, {}))
        with stock, plugin:
            for _, api in plays:
                compare((stock, plugin), version, getattr(sessions, api), rng, tools)
    report_growth(rng, tools)


if __name__ == "__main__":
    main()
