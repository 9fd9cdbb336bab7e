"""`doctor` beside a real host, and `verify` against real servers."""

import json
import os
import subprocess
import sys

import pytest

from glm_plugin import __version__
from glm_plugin.cli.verify.probes import REFERENCE
from tests.core.scripted_server import RIGHT, Raw, ScriptedServer, kind_of
from tests.hosts.clients import APIS, anthropic_tools
from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, NO_PLUGINS, Server, stock_flags
from tests.samples import READ, call


def run(*arguments, env=None):
    command = [sys.executable, "-m", "glm_plugin.cli", *map(str, arguments)]
    result = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    assert "Traceback" not in result.stderr
    return result


def test_doctor_passes_a_sound_deployment_and_prints_its_command():
    result = run("doctor", model_folder(template("4.6")), "--json")
    diagnosis = json.loads(result.stdout)
    assert result.returncode == 0 and list(diagnosis["hosts"]) == [HOST]
    assert {finding["status"] for finding in diagnosis["findings"] if finding["subject"] != "host"} == {"ok"}
    assert diagnosis["serve_commands"][0].endswith("--tool-call-parser glm45")
    assert not any(finding["subject"].startswith("seam") for finding in diagnosis["findings"])
    assert {"vllm": "VLLM_USE_FASTOKENS=1", "sglang": "--tokenizer-backend fastokens"}[HOST] in diagnosis[
        "tips"
    ][0]


def test_doctor_names_each_bypass():
    rust = {"vllm": "VLLM_USE_RUST_FRONTEND", "sglang": "SGLANG_RUST_SERVER"}[HOST]
    backend = {"vllm": "--structured-outputs-config.backend", "sglang": "--grammar-backend"}[HOST]
    flags = [backend, "outlines", "--tool-call-parser", "hermes", "--tokenizer-backend", "fastokens"]
    result = run("doctor", "--json", *flags, env={**NO_PLUGINS, rust: "1", "VLLM_USE_FASTOKENS": "1"})
    failures = [
        finding["detail"]
        for finding in json.loads(result.stdout)["findings"]
        if finding["status"] == "failure"
    ]
    assert result.returncode == 1
    assert [detail.split()[0] for detail in failures] == [
        f"{HOST.upper()}_PLUGINS",
        rust,
        "outlines",
        "--tool-call-parser",
        "fastokens",
    ]
    assert "fastokens" not in str(json.loads(result.stdout)["tips"])


def scripting(server, marks=None):
    """A front for `server` that scripts a model that follows the prompt, since `verify` sends no marks."""

    def relay(received):
        request = received.body
        if request:
            kind = kind_of(request)
            thought = "No <tool_call> is needed." if kind == "plain answer" else "Hm."
            answer = RIGHT[kind].content + "".join(call(*parts) for parts in RIGHT[kind].calls)
            mark = server.script(f"{thought}</think>{answer}")
            (request.get("messages") or request["input"])[0]["content"] += mark
            if marks is not None:
                marks[received.api, kind] = mark
        response = server.http.request("POST" if request else "GET", received.path, json=request)
        return Raw(response.status_code, response.text)

    return ScriptedServer(relay)


def test_verify_passes_the_plugin_on_every_api(server):
    marks = {}
    with scripting(server, marks) as front:
        result = run("verify", front.url, "--samples", 1, "--json")
    (report,) = json.loads(result.stdout)["servers"]
    assert {name: check["faults"] for name, check in report["checks"].items() if not check["ok"]} == {}
    assert (result.returncode, report["model"], report["plugin"], len(report["checks"])) == (
        0,
        "glm",
        __version__,
        48,
    )
    for api in APIS:
        prompt = server.seen(marks[api, "second turn"])["prompt"]
        assert "so I will look up the booking.</think>" in prompt and REFERENCE in prompt, api


def test_verify_tells_stock_from_plugin(server):
    stock = Server(model_folder(template("4.7")), stock_flags(), env=NO_PLUGINS)
    with stock, scripting(server) as plugin_front, scripting(stock) as stock_front:
        result = run("verify", plugin_front.url, "--compare", stock_front.url, "--samples", 1, "--json")
    plugin_report, stock_report = json.loads(result.stdout)["servers"]
    assert result.returncode == 1 and plugin_report["ok"] and stock_report["plugin"] is None
    for api in ("", "responses: ", "messages: "):
        assert stock_report["checks"][f"{api}call, streamed"]["ok"]
        assert not stock_report["checks"][f"{api}markers in a file, whole"]["ok"]
    assert not stock_report["checks"]["plain answer, streamed"]["ok"]


@pytest.mark.parametrize(
    ("script", "rate", "count"),
    [
        ({"text": "Hm.</think>" + call("read", {"limit": 1})}, "schema_valid_calls", 0),
        ({"text": "Hm.</think>Hm again.</think>Ok"}, "leaks", 6),
        ({"text": "Hm, hm", "finish": "length"}, "runs_to_max_tokens", 6),
        ({"text": "Hm.</think>No."}, "calls_returned", 0),
    ],
)
def test_verify_replays_requests_and_reports_each_kind_of_fault(server, tmp_path, script, rate, count):
    messages = [{"role": "user", "content": server.script(**script)}]
    requests = [
        {"messages": messages, "tools": [READ], "tool_choice": "required"},
        {"input": messages, "tools": [{"type": "function", **READ["function"]}], "tool_choice": "required"},
        {"messages": messages, "tools": anthropic_tools([READ]), "tool_choice": {"type": "any"}},
    ]
    lines = [
        json.dumps(line) for request in requests for line in (request, {"body": {**request, "stream": True}})
    ]
    (tmp_path / "requests.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    result = run("verify", server.url, "--requests", tmp_path / "requests.jsonl", "--json")
    overall = json.loads(result.stdout)["servers"][0]["overall"]
    assert (result.returncode, overall[rate]["count"], overall["failed_requests"]["count"]) == (
        1,
        count,
        0,
    ), overall
