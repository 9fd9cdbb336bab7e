"""The walk of docs/troubleshooting.md, on a real host."""

import json
import re
import time
import uuid
from pathlib import Path

import pytest

from tests.core.test_cli import run
from tests.hosts.clients import WAYS, anthropic_tools, ask
from tests.hosts.test_responses import counters
from tests.rig.serve import HOST
from tests.samples import READ, TEXT, call, obj, tool

COUNTER = 'glm_plugin_repairs_total{kind="missing_key_opener"}'
SLIP = "I will read it.</think>" + call("read", {"limit": 5}).replace("<arg_key>", "")
QUESTION = "A private question."


def send(server, api, stream, tools=(READ,), output=SLIP):
    """The reply's id, and the script's mark."""
    mark = server.script(output, check_grammar=True)
    messages = [{"role": "user", "content": QUESTION + mark}]
    path, body = {
        "chat": ("chat/completions", {"messages": messages, "tools": tools}),
        "responses": (
            "responses",
            {"input": messages, "tools": [{"type": "function", **t["function"]} for t in tools]},
        ),
        "messages": ("messages", {"messages": messages, "tools": anthropic_tools(tools), "max_tokens": 999}),
    }[api]
    reply = server.http.post(
        f"/v1/{path}", json={"model": "glm", "stream": stream, **body}
    ).raise_for_status()
    return re.search(r'"id": ?"([^"]+)"', reply.text)[1], mark


def eventually(attempt):
    """Other tests may have used up the log's rate, and a thread writes the captures."""
    for _ in range(60):
        if result := attempt():
            return result
        time.sleep(0.5)
    pytest.fail("It never happened.")


@pytest.mark.parametrize(("api", "stream"), WAYS)
def test_a_slip_leads_from_the_counter_to_the_log_the_capture_and_parse(server, api, stream):
    def slip():
        count, logged = counters(server)[COUNTER], len(server.log)
        reply_id, mark = send(server, api, stream)
        assert counters(server)[COUNTER] == count + 1
        lines = re.findall(
            r"request '(.*)': missing_key_opener; captured in (\S+\.json)", server.log[logged:]
        )
        return lines and (lines, reply_id, mark)

    [(logged_id, path)], reply_id, mark = eventually(slip)
    if (HOST, api) != ("sglang", "messages"):  # There the reply's id is made up afterwards.
        assert logged_id == reply_id
    file = Path(path)
    eventually(file.exists)
    capture = json.loads(file.read_bytes())
    assert (file.parent, file.stat().st_mode & 0o777) == (server.captures, 0o600)
    assert (capture["request_id"], capture["output"], capture["cut"]) == (logged_id, SLIP, False)
    assert list(capture["versions"]) == ["glm-plugin", HOST, "xgrammar"] and QUESTION not in file.read_text()

    result = run("parse", file)
    parsed = json.loads(result.stdout)
    assert parsed["repairs"] == ["missing_key_opener"] and "Note" not in result.output
    assert "'path' is a required property" in parsed["tool_calls"][0]["faults"][0]
    assert not server.mask_allowed(mark) and not parsed["grammar"]["allowed"]
    assert parsed["grammar"]["offset"] == SLIP.index("limit")


def test_a_relaxed_schema_is_logged_once(server):
    tools = [tool("logged_once", obj({"a": {**TEXT, "not": {"const": "x"}}}))]

    def lines():
        send(server, "chat", False, tools, "Hm.</think>No.")
        return server.log.count("tool 'logged_once': 'not' at")

    assert (eventually(lines), lines()) == (1, 1)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("stop", ["", "STOP"])
def test_a_cut_call_is_replayed_as_the_client_got_it(server, stream, stop):
    written = f"{uuid.uuid4()}</think><tool_call>read<arg_key>path</arg_key><arg_value>a.t"
    options = {"stop": [stop]} if stop else {"script": {"finish": "length"}}
    reply = ask(server, written + stop, [READ], stream=stream, **options)
    (file,) = eventually(
        lambda: [f for f in sorted(server.captures.glob("*.json"))[-9:] if written in f.read_text()]
    )
    capture = json.loads(file.read_bytes())
    assert (capture["output"], capture["cut"], capture["stop_string"]) == (written, True, stop)
    parsed = json.loads(run("parse", file).stdout)
    assert [list(c["function"].values()) for c in parsed["tool_calls"]] == reply.raw_calls
    assert not parsed["tool_calls"][0]["finished"] and parsed["grammar"] == {"allowed": True}
