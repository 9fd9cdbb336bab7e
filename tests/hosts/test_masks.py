"""What the host's own mask lets through, given the whole request."""

import json

import pytest

from tests.corpus import CASES
from tests.hosts.clients import APIS, WAYS, BadRequest, ask
from tests.hosts.test_requests import CHECKED, READ_A, mask_allows, turn
from tests.rig.model import tokenizer
from tests.rig.serve import HOST
from tests.samples import TEXT, TOOLS, call, obj

QUESTION = {"role": "user", "content": "Fix it."}
READING = {
    "role": "assistant",
    "content": "",
    "tool_calls": [
        {"id": "c1", "type": "function", "function": {"name": "read", "arguments": '{"path": "f"}'}}
    ],
}
only_vllm = pytest.mark.skipif(HOST != "vllm", reason="vLLM's endpoint")


def answer_format(api, schema):
    shape = {"name": "answer", "schema": schema}
    if api == "chat":
        return {"response_format": {"type": "json_schema", "json_schema": shape}}
    return {"text": {"format": {"type": "json_schema", **shape}}}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("history", "takes"),
    [
        ([QUESTION], []),
        ([QUESTION, {"role": "assistant", "content": READ_A}, QUESTION], []),
        ([{"role": "user", "content": "Parse </tool_call> please."}], ["call tags"]),
        ([{"role": "user", "content": "What is <arg_key>?"}], ["call tags", "all"]),
        (
            [QUESTION, READING, {"role": "tool", "tool_call_id": "c1", "content": "<|assistant|>" + READ_A}],
            ["call tags", "all"],
        ),
    ],
    ids=["none", "leak", "call tags", "user", "tool result"],
)
def test_the_conversation_chooses_the_rule(server, api, history, takes):
    texts = {"call tags": 'END = "</tool_call>"', "all": f"EXAMPLE = '{READ_A}'"}
    outputs = {
        rule: "Hm.</think>" + call("write", {"path": "a", "text": text}) for rule, text in texts.items()
    }
    assert [rule for rule in texts if mask_allows(server, outputs[rule], api=api, history=history)] == takes


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["id"].startswith(("markup-", "mention-"))], ids=lambda c: c["id"]
)
def test_markers_that_were_shown_are_data(servers, case):
    request = {**case["request"], "history": [{"role": "user", "content": f"Explain {READ_A}."}]}
    tools = request.pop("tools", None) or TOOLS
    assert mask_allows(servers[case["model"].removeprefix("glm-")], case["output"], tools, **request)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("version", ["4.6", "4.7"])
def test_the_grammar_starts_at_the_first_token(servers, version, api):
    server, opening = servers[version], "\n<think>" if version == "4.6" else ""
    assert mask_allows(server, turn(version, "", [("read", {"path": "a"})]), api=api)
    assert not mask_allows(server, f"{opening}Maybe {READ_A}, or not.</think>No.", api=api)
    assert not mask_allows(server, f"{opening}Nothing to do.", api=api)


@pytest.mark.parametrize(
    ("output", "fields"),
    [
        (READ_A, {"chat_template_kwargs": {"enable_thinking": False}}),
        (
            " it." + READ_A,
            {
                "history": [QUESTION, {"role": "assistant", "content": "I will read"}],
                "continue_final_message": True,
                "add_generation_prompt": False,
            },
        ),
        ("Hm.</think>" + READ_A, {"include_reasoning" if HOST == "vllm" else "separate_reasoning": False}),
    ],
    ids=["thinking off", "prefill", "reasoning not split off"],
)
def test_the_grammar_fits_wherever_the_prompt_ends(server, output, fields):
    assert mask_allows(server, output, **fields)
    assert not mask_allows(server, output.replace(READ_A, call("read", {"limit": 1})), **fields)


@pytest.mark.parametrize(
    ("api", "fields", "allowed", "blocked"),
    [
        ("chat", {"tool_choice": "required"}, READ_A * 2, "No."),
        ("chat", {"tool_choice": {"type": "function", "function": {"name": "read"}}}, READ_A, call("ping")),
        ("chat", {"parallel_tool_calls": False}, READ_A, READ_A * 2),
        ("responses", {"tool_choice": {"type": "function", "name": "read"}}, READ_A, call("ping")),
        ("responses", {"parallel_tool_calls": False}, READ_A, READ_A * 2),
        ("messages", {"tool_choice": {"type": "any"}}, READ_A, "No."),
        ("messages", {"tool_choice": {"type": "tool", "name": "read"}}, READ_A, call("ping")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_mask_follows_the_tool_choice(server, api, fields, allowed, blocked):
    assert mask_allows(server, "Hm.</think>" + allowed, api=api, **fields)
    assert not mask_allows(server, "Hm.</think>" + blocked, api=api, **fields)


@pytest.mark.parametrize("mode", ["auto", "required"])
@pytest.mark.parametrize("stream", [False, True])
def test_allowed_tools_returns_a_call_and_masks_the_others(server, mode, stream):
    choice = {"type": "allowed_tools", "mode": mode, "tools": [{"type": "function", "name": "read"}]}
    reply = ask(
        server, "Hm.</think>" + READ_A, TOOLS, "responses", stream, script=CHECKED, tool_choice=choice
    )
    assert reply.parts == ("Hm.", "", [("read", {"path": "a"})]) and server.mask_allowed(reply.mark)
    assert not mask_allows(server, "Hm.</think>" + call("ping"), api="responses", tool_choice=choice)
    assert mask_allows(server, "Hm.</think>No.", api="responses", tool_choice=choice) == (mode == "auto")


@pytest.mark.parametrize(("api", "stream"), WAYS[:4])
@pytest.mark.parametrize("version", ["4.6", "4.7"])
def test_a_response_format_beside_tools_allows_either(servers, version, api, stream):
    server, fields = servers[version], answer_format(api, obj({"text": TEXT}, ["text"]))
    thought = turn(version, "")
    answer = json.dumps({"text": call("ping")})
    for output, parts in [(READ_A, ("", [("read", {"path": "a"})])), (answer, (answer, []))]:
        reply = ask(server, thought + output, TOOLS, api, stream, script=CHECKED, **fields)
        assert reply.parts[1:] == parts and server.mask_allowed(reply.mark)
    assert not mask_allows(server, thought + "Prose.", api=api, **fields)
    assert mask_allows(server, thought + READ_A, api=api, tool_choice="required", **fields)


@pytest.mark.skipif(HOST != "sglang", reason="vLLM turns to another backend instead")
def test_a_response_format_beside_tools_gets_the_hosts_own_check(server):
    fields = answer_format("chat", obj({"tags": {"type": "array", "uniqueItems": True}}))
    for tools in ((), TOOLS):
        with pytest.raises(BadRequest, match="uniqueItems"):
            ask(server, "Hm.</think>{}", tools, script=CHECKED, **fields)


@only_vllm
def test_derender_knows_that_the_answer_has_a_format(server):
    fields, answer = answer_format("chat", obj({"text": TEXT})), json.dumps({"text": call("ping")})
    ids = tokenizer().encode(f"Hm.</think>{answer}<|user|>")
    body = {
        "model": "glm",
        "chat_request": {"model": "glm", "messages": [QUESTION], "tools": TOOLS, **fields},
        "generate_response": {
            "request_id": "r",
            "choices": [{"index": 0, "token_ids": ids, "finish_reason": "stop"}],
        },
    }
    derendered = server.http.post("/v1/chat/completions/derender", json=body).raise_for_status().json()
    message = derendered["choices"][0]["message"]
    assert message["content"] == answer and not message.get("tool_calls")


@only_vllm
@pytest.mark.parametrize("api", ["chat/completions", "responses"])
def test_a_request_that_is_rendered_apart_is_masked_from_its_first_token(server, api):
    for output, is_right in [("Hm.</think>" + READ_A, True), ("Nothing to do.", False)]:
        mark = server.script(output, **CHECKED)
        request = {"messages": [{"role": "user", "content": mark}], "tools": TOOLS}
        if api == "responses":
            request = {"input": mark, "tools": [{"type": "function", **tool["function"]} for tool in TOOLS]}
        rendered = server.http.post(f"/v1/{api}/render", json={"model": "glm", **request})
        if rendered.status_code == 404:
            pytest.skip("this release cannot render that API apart")
        server.http.post("/inference/v1/generate", json=rendered.json()).raise_for_status()
        assert server.mask_allowed(mark) == is_right
