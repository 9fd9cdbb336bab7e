"""`doctor` beside a real host, and `verify` against real servers."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from glm_plugin.cli.verify.probes import MARKED_FILE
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


def test_doctor_names_each_bypass():
    rust = {"vllm": "VLLM_USE_RUST_FRONTEND", "sglang": "SGLANG_RUST_SERVER"}[HOST]
    backend = {"vllm": "--structured-outputs-config.backend", "sglang": "--grammar-backend"}[HOST]
    result = run("doctor", "--json", backend, "outlines", env={**NO_PLUGINS, rust: "1"})
    failures = [
        finding["detail"]
        for finding in json.loads(result.stdout)["findings"]
        if finding["status"] == "failure"
    ]
    assert result.returncode == 1
    assert [detail.split()[0] for detail in failures] == [f"{HOST.upper()}_PLUGINS", rust, "outlines"]


def answer_to(request):
    """What a model that follows the prompt would write."""
    question, name = request["messages"][0]["content"], request["tools"][0]["function"]["name"]
    if "17 times" in question:
        return "51."
    if name == "get_weather":
        return call(name, {"city": "Oslo"}) + call(name, {"city": "Lima"})
    arguments = {
        "collect_preferences": {"items": [{"prompt": "Where?", "tag": "place"}]},
        "write_file": {"path": "tags.py", "content": MARKED_FILE},
    }
    return call(name, arguments.get(name))


@contextmanager
def scripting(server, write):
    """A front for `server` that scripts the model by the request, since `verify` sends no marks."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.relay(server.http.get(self.path))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request["messages"][0]["content"] += server.script(**write(request))
            self.relay(server.http.post(self.path, json=request))

        def relay(self, response):
            self.send_response(response.status_code)
            self.end_headers()
            self.wfile.write(response.content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{front.server_port}"
        front.shutdown()


def test_verify_tells_stock_from_plugin(server):
    def write(request):
        return {
            "text": ("No <tool_call> is needed." if "17 times" in str(request) else "Hm.")
            + "</think>"
            + answer_to(request)
        }

    stock = Server(model_folder(template("4.7")), stock_flags(), env=NO_PLUGINS)
    with stock, scripting(server, write) as plugin_url, scripting(stock, write) as stock_url:
        assert run("verify", plugin_url, "--samples", 2).returncode == 0
        result = run("verify", plugin_url, "--compare", stock_url, "--samples", 2, "--json")
    plugin_report, stock_report = json.loads(result.stdout)["servers"]
    assert result.returncode == 1 and plugin_report["ok"] and plugin_report["model"] == "glm"
    assert stock_report["checks"]["call, streamed"]["ok"]
    assert not stock_report["checks"]["markers in a file, whole"]["ok"]
    assert not stock_report["checks"]["plain answer, streamed"]["ok"]


@pytest.mark.parametrize(
    ("script", "rate", "count"),
    [
        ({"text": "Hm.</think>" + call("read", {"limit": 1})}, "schema_valid_calls", 0),
        ({"text": "Hm.</think>Hm again.</think>Ok"}, "leaks", 2),
        ({"text": "Hm, hm", "finish": "length"}, "runs_to_max_tokens", 2),
        ({"text": "Hm.</think>No."}, "calls_returned", 0),
    ],
)
def test_verify_replays_requests_and_reports_each_kind_of_fault(server, tmp_path, script, rate, count):
    request = {
        "messages": [{"role": "user", "content": server.script(**script)}],
        "tools": [READ],
        "tool_choice": "required",
    }
    lines = [json.dumps(request), "", json.dumps({"body": {**request, "stream": True}}), ""]
    (tmp_path / "requests.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    result = run("verify", server.url, "--requests", tmp_path / "requests.jsonl", "--json")
    assert (
        result.returncode == 1 and json.loads(result.stdout)["servers"][0]["overall"][rate]["count"] == count
    )
