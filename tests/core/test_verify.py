"""`verify` against a scripted server."""

import json
import socket
from collections import Counter
from dataclasses import replace

import pytest

from glm_plugin.cli.verify import connection
from glm_plugin.cli.verify.probes import MARKED_FILE
from glm_plugin.cli.verify.report import Latency, Rate
from tests.core.scripted_server import API_PATHS, RIGHT, Raw, Said, ScriptedServer, kind_of, stream_of
from tests.core.test_cli import run
from tests.samples import READ

UNTAGGED = Said(calls=[("collect_preferences", {"items": [{"prompt": "Where?"}]})])
FAULTS = [
    ("call", Said("Sunny."), "0 calls returned, 1 expected"),
    ("call", Said(reasoning="<tool_call>get_weather"), "a call stayed in the reasoning"),
    ("call", Said(calls=[("weather", {})]), "undeclared tool 'weather'"),
    ("call", Said(calls=[("get_weather", {"city": "Porto", "days": "3"})]), "at $.days: '3' is not of type"),
    ("call", replace(RIGHT["call"], cut=True), "ran to max_tokens"),
    ("call", Raw(500, "Broken."), "request failed: HTTP 500: Broken."),
    ("preferences", UNTAGGED, "at $.items[0]: 'tag' is a required property"),
    ("strict preferences", UNTAGGED, "at $.items[0]: 'tag' is a required property"),
    ("parallel calls", RIGHT["call"], "1 calls returned, 2 expected"),
    ("no arguments", Said(calls=[("current_time", {"zone": "UTC"})]), "'zone' was unexpected"),
    ("no arguments", Said(calls=[("current_time", [1])]), "not a JSON object"),
    (
        "markers in a file",
        Said(calls=[("write_file", {"path": "tags.py", "content": MARKED_FILE[:20]})]),
        "'content' is not the text that was asked for",
    ),
    ("plain answer", Said("Hm.</think>51."), "</think> leaked into the content"),
    ("plain answer", Said(), "neither a call nor an answer"),
    ("plain answer", RIGHT["call"], "a call returned instead of an answer"),
    ("second turn", Said("I cannot see a booking."), "the answer lacks"),
]
QUESTION = [{"role": "user", "content": "Read it."}]
FLAT_READ = {"type": "function", **READ["function"]}
MESSAGES_READ = {"name": "read", "input_schema": READ["function"]["parameters"]}


def verify(url, *options, **keywords):
    result = run("verify", url, "--samples", 1, "--json", *options, **keywords)
    return result.exit_code, json.loads(result.stdout)


def failed_checks(report):
    return {name: check for name, check in report["servers"][0]["checks"].items() if not check["ok"]}


def posts_answered_with(answer):
    return ScriptedServer(lambda received: answer if received.body else None)


def requests_file(folder, *lines):
    (folder / "requests.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return folder / "requests.jsonl"


def test_a_server_that_answers_rightly_passes_every_check_on_every_api():
    with ScriptedServer() as server:
        status, report = verify(server.url)
    (only,) = report["servers"]
    assert (status, report["ok"], only["model"], only["plugin"]) == (0, True, "glm", None)
    assert len(only["checks"]) == 8 * 2 * 3 and only["overall"]["schema_valid_calls"]["count"] == 7 * 2 * 3


@pytest.mark.parametrize("api", API_PATHS)
@pytest.mark.parametrize(("kind", "wrong", "fault"), FAULTS, ids=[fault for *_, fault in FAULTS])
def test_each_check_fails_for_its_own_fault_and_no_other_does(api, kind, wrong, fault):
    with ScriptedServer(lambda received: wrong if kind_of(received.body) == kind else None) as server:
        status, report = verify(server.url, "--api", api)
    label = kind if api == "chat" else f"{api}: {kind}"
    assert status == 1 and list(failed_checks(report)) == [f"{label}, whole", f"{label}, streamed"]
    for check in failed_checks(report).values():
        assert fault in next(iter(check["faults"]))
        if isinstance(wrong, Said):
            shown = check["failed_reply"]
            assert (shown["reasoning"], shown["content"]) == (wrong.reasoning, wrong.content)
            assert [(call["name"], json.loads(call["arguments"])) for call in shown["calls"]] == wrong.calls


def test_the_table_shows_a_failed_reply_as_text():
    wrong = Said("[red]\x1b[2J\n</think>\ud800" + "x" * 5000)
    with ScriptedServer(
        lambda received: wrong if kind_of(received.body) == "plain answer" else None
    ) as server:
        output = run("verify", server.url, "--samples", 3, "--api", "chat").stdout
    assert output.count(r"content: [red]\x1b[2J\n</think>\ud800xxx") == 2 and "x" * 1000 not in output


def test_an_api_that_the_server_lacks_is_skipped_unless_it_is_asked_for():
    lacking = ScriptedServer(lambda received: {"responses": Raw(404), "messages": Raw(403)}.get(received.api))
    with lacking, ScriptedServer() as complete:
        status, report = verify(lacking.url)
        assert verify(lacking.url, "--api", "responses")[0] == 1
        table = run("verify", lacking.url, "--compare", complete.url, "--samples", 1)
    assert status == 0 and len(report["servers"][0]["checks"]) == 16
    assert report["servers"][0]["skipped_apis"] == {"responses": "HTTP 404", "messages": "HTTP 403"}
    assert table.exit_code == 0 and "responses: call" in table.stdout and "was not probed" in table.stdout


def test_a_responses_stream_must_agree_with_its_final_response():
    final = {"status": "completed", "output": [{"type": "message", "content": [{"text": "51."}]}]}
    events = [
        {"type": "response.output_text.delta", "delta": "</think>51."},
        {"type": "response.completed", "response": final},
    ]
    with posts_answered_with(Raw(200, stream_of(events))) as server:
        check = failed_checks(verify(server.url, "--api", "responses")[1])[
            "responses: plain answer, streamed"
        ]
    assert list(check["faults"]) == ["request failed: the stream's deltas differ from its final response"]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<html>",
        "[" * 100_000,
        "null",
        '{"error": "\\ud800"}',
        '{"choices": [{"message": {"content": 5}}], "content": [5], "status": "completed", "output": 5}',
        '{"choices": [{"finish_reason": {}}], "content": [], "stop_reason": [1], "status": {}}',
    ],
    ids=lambda body: body[:12],
)
def test_a_malformed_reply_is_a_failed_request(body):
    def script(received):
        return received.body and Raw(200, f"data: {body}\n\n" if received.body.get("stream") else body)

    with ScriptedServer(script) as server:
        status, report = verify(server.url)
    assert status == 1 and report["servers"][0]["overall"]["failed_requests"]["count"] == 48


def test_a_reply_past_the_limit_is_a_failed_request(monkeypatch):
    monkeypatch.setattr(connection, "MAX_ANSWER_BYTES", 5000)
    with posts_answered_with(Said("x" * 5000)) as server:
        assert "larger than the limit of 5000" in str(failed_checks(verify(server.url, "--api", "chat")[1]))


def test_the_models_name_goes_back_as_it_came():
    with ScriptedServer(lambda r: None if r.body else Raw(200, '{"data": [{"id": "[b]\\ud800"}]}')) as server:
        status, report = verify(server.url)
        assert r"[b]\ud800" in run("verify", server.url, "--samples", 1).stdout
    assert (status, report["servers"][0]["model"]) == (0, r"[b]\ud800")
    assert {received.body["model"] for received in server.received if received.body} == {"[b]\ud800"}


@pytest.mark.parametrize("has_models", [True, False])
@pytest.mark.parametrize(
    "path", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/messages", "/v1/models"]
)
def test_the_api_and_the_metrics_are_found_under_a_prefix(path, has_models):
    pages = {
        "/a%2Fb/metrics": Raw(307, headers={"Location": "/a%2Fb/metrics/"}),
        "/a%2Fb/metrics/": Raw(200, 'other{ 1\nglm_plugin_info{version="0.2.0"} 1.0\n'),
        "/a%2Fb/v1/models": None if has_models else Raw(404),
    }
    with ScriptedServer(lambda received: pages.get(received.route), prefix="/a%2Fb") as server:
        status, report = verify(f"{server.url}/a%2Fb{path}", "--api", "chat", "--model", "glm")
    (only,) = report["servers"]
    assert (status, only["url"], only["plugin"]) == (0, f"{server.url}/a%2Fb/v1", "0.2.0")


def test_a_429_is_waited_out(monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_WAIT", 0.001)
    attempts = Counter()

    def script(received):
        attempts[received.path, str(received.body)] += 1
        waits = {1: "0.01", 2: "Wed, 21 Oct 2015 07:28:00 GMT", 3: "soon"}
        wait = waits.get(attempts[received.path, str(received.body)])
        return wait and Raw(429, headers={"Retry-After": wait})

    with ScriptedServer(script) as server:
        status, report = verify(server.url, "--api", "chat")
    assert status == 0 and report["servers"][0]["retries"] >= 16 * 3 and set(attempts.values()) == {4}


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "3600"}])
def test_a_429_that_outlasts_the_timeout_fails_the_requests(headers):
    with posts_answered_with(Raw(429, "No quota.", headers)) as server:
        status, report = verify(server.url, "--api", "chat", "--timeout", 1, "--concurrency", 1)
    assert status == 1 and report["servers"][0]["overall"]["faults"] == {
        "request failed: HTTP 429: No quota.": 16
    }
    assert report["servers"][0]["retries"] <= (0 if headers else 8)


@pytest.mark.parametrize("from_variable", [False, True])
@pytest.mark.parametrize("second_key", [None, "other-key"])
def test_secrets_go_only_to_the_server_that_they_were_given_for(from_variable, second_key):
    options = [] if from_variable else ["--api-key", "s3cret-key"]
    options += ["--compare-api-key", second_key] if second_key else []
    environment = {"GLM_PLUGIN_API_KEY": "s3cret-key"} if from_variable else {}
    with ScriptedServer() as first, ScriptedServer() as second:
        verify(f"{first.url}?token=s3cret-token", "--compare", second.url, *options, env=environment)
    assert {r.headers["authorization"] for r in first.received} == {"Bearer s3cret-key"}
    assert all(r.path.endswith("?token=s3cret-token") for r in first.received)
    assert {r.headers.get("authorization") for r in second.received} == {second_key and "Bearer other-key"}
    assert "s3cret" not in str(second.received) and "other-key" not in str(first.received)


@pytest.mark.parametrize("redirects_models", [False, True])
def test_a_redirect_is_not_followed(redirects_models):
    with ScriptedServer() as elsewhere:
        redirect = Raw(307, headers={"Location": f"{elsewhere.url}/v1/models?token=s3cret"})
        with ScriptedServer(
            lambda r: redirect if redirects_models or "models" not in r.path else None
        ) as server:
            status, report = verify(server.url, "--api-key", "key")
    assert not elsewhere.received and "s3cret" not in str(report)
    assert status == (2 if redirects_models else 1)
    assert (f"redirects to '{elsewhere.url}/v1/models'" if redirects_models else "HTTP 307") in str(report)


@pytest.mark.parametrize("output", [[], ["--json"]])
@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("http://{}", ["--api-key", 's3cret"key']),
        ("http://me:s3cret%40word@{}", []),
        ("{}/v1?key=s3cret%2Ftoken", []),
    ],
)
def test_a_secret_that_the_server_repeats_is_not_printed(url, options, output):
    def tattle(received):
        told = f"{'x' * 140} {received.path} {json.dumps(received.headers.get('authorization'))} "
        return received.body and (Said(told * 9) if received.body.get("stream") else Raw(500, told))

    with ScriptedServer(tattle) as server:
        result = run("verify", url.format(server.url[7:]), "--samples", 1, *options, *output)
    assert result.exit_code == 1 and "***" in result.output
    assert "s3c" not in result.output and "bWU6" not in result.output


def test_a_server_that_cannot_be_used_exits_2_with_the_cause():
    with (
        ScriptedServer(lambda _: Raw(401)) as locked,
        ScriptedServer() as server,
        socket.socket() as reserved,
    ):
        reserved.bind(("127.0.0.1", 0))
        for arguments, cause in [
            ([f"127.0.0.1:{reserved.getsockname()[1]}"], "cannot reach"),
            (["http://me:s3cret/word@127.0.0.1"], "is not a URL"),
            ([locked.url], "(HTTP 401). Pass --api-key"),
            ([server.url, "--compare", locked.url], "(HTTP 401). Pass --compare-api-key"),
            ([f"{server.url}/nowhere"], "lists no model (HTTP 404)"),
        ]:
            status, report = verify(*arguments)
            assert status == 2 and cause in report["error"] and "s3cret" not in report["error"]


@pytest.mark.parametrize(
    ("line", "api"),
    [
        ({"messages": QUESTION, "tools": [READ], "tool_choice": "required"}, "chat"),
        ({"body": {"messages": QUESTION, "tools": [READ], "tool_choice": READ, "stream": True}}, "chat"),
        ({"input": "Read it.", "tools": [FLAT_READ], "tool_choice": {"type": "function"}}, "responses"),
        (
            {
                "input": [
                    {"type": "additional_tools", "tools": [{"type": "namespace", "tools": [FLAT_READ]}]}
                ],
                "tool_choice": {"type": "allowed_tools", "mode": "required"},
            },
            "responses",
        ),
        ({"messages": QUESTION, "tools": [MESSAGES_READ], "tool_choice": {"type": "any"}}, "messages"),
        (
            {"params": {"messages": QUESTION, "tools": [MESSAGES_READ], "tool_choice": {"type": "tool"}}},
            "messages",
        ),
    ],
)
def test_a_replayed_request_goes_to_its_own_api_and_is_held_to_its_own_tools(tmp_path, line, api):
    for said, status in [
        (Said(calls=[("read", {"path": "a"})]), 0),
        (Said(calls=[("read", {})]), 1),
        (Said("No."), 1),
    ]:
        with posts_answered_with(said) as server:
            exit_code, report = verify(server.url, "--requests", requests_file(tmp_path, line))
        assert exit_code == status and [r.api for r in server.received if r.body] == [api]
        assert [check["failed_reply"]["request"] for check in failed_checks(report).values()] == [1] * status


def test_a_request_that_fits_two_apis_is_chats_unless_something_says_otherwise(tmp_path):
    plain = {"messages": QUESTION, "max_tokens": 5}
    path = requests_file(
        tmp_path, plain, {"url": "/v1/messages", "body": plain}, {**plain, "system": "Be brief."}
    )
    with ScriptedServer() as server:
        verify(server.url, "--requests", path, "--concurrency", 1)
        verify(server.url, "--requests", path, "--api", "messages")
    assert [(r.api, r.body["max_tokens"]) for r in server.received if r.body] == [
        ("chat", 5),
        *[("messages", 5)] * 5,
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ({"messages": QUESTION, "tools": 5}, '"tools" must be a list'),
        ({"prompt": "a"}, "not a chat"),
        (5, "not a chat"),
    ],
)
def test_a_bad_request_is_named_before_any_is_sent(tmp_path, line, cause):
    with ScriptedServer() as server:
        status, report = verify(server.url, "--requests", requests_file(tmp_path, {"input": "a"}, line))
    assert (
        status == 2 and "request 2 in" in report["error"] and cause in report["error"] and not server.received
    )


def test_intervals():
    rate = Rate.of(8, 10)
    assert (rate.low, rate.high) == pytest.approx((0.4902, 0.9433))
    assert (Rate.of(0, 0).rate, Rate.of(0, 5).low, Rate.of(5, 5).high) == (None, 0, 1)
    latency = Latency.of(range(1, 101))
    assert (latency.low, latency.median, latency.high, latency.p95) == (40, 50.5, 61, 95)
