"""Codex's tools: namespaces, searched tools and hosted ones."""

import json

import pytest

from tests.hosts.clients import openai_client
from tests.hosts.test_requests import CHECKED, ITEM, key_order
from tests.rig.serve import HOST, RELEASE
from tests.samples import PREFERENCES, READ, call

ASK, READ_TOOL = ({"type": "function", **tool["function"]} for tool in (PREFERENCES, READ))
PATCH = {"type": "custom", "name": "patch", "description": "Apply a patch."}
NAMESPACE = {
    "type": "namespace",
    "name": "mcp__ui",
    "description": "Dialogs.",
    "tools": [ASK, READ_TOOL, PATCH],
}
TOOLS = [READ_TOOL, NAMESPACE]
ASKING = call("mcp__ui__collect_preferences", {"items": [ITEM]})


def respond(server, output, history=(), stream=False, tools=TOOLS, **fields):
    """The response and its script's mark."""
    mark = server.script("Hm.</think>" + output, **CHECKED)
    response = openai_client(server.url).responses.create(
        model="glm",
        input=[{"role": "user", "content": mark}, *history],
        stream=stream,
        extra_body={"tools": tools, **fields},
    )
    return list(response)[-1].response if stream else response, mark


@pytest.mark.parametrize("stream", [False, True])
def test_a_namespace_reaches_the_prompt_the_grammar_the_output_and_the_history(server, stream):
    output = ASKING + call("read", {"path": "a"}) + call("mcp__ui__patch", {"input": "+x"})
    response, mark = respond(server, output, stream=stream)
    prompt = server.seen(mark)["prompt"]
    assert '"mcp__ui__collect_preferences"' in prompt and key_order(prompt) == ["prompt", "tag", "choices"]
    assert server.mask_allowed(mark)
    assert not server.mask_allowed(respond(server, call("mcp__ui__read", {"limit": 1}))[1])
    calls = response.output[1:]
    assert [(item.type, getattr(item, "namespace", None), item.name) for item in calls] == [
        ("function_call", "mcp__ui", "collect_preferences"),
        ("function_call", None, "read"),
        ("custom_tool_call", "mcp__ui", "patch"),
    ]
    assert json.loads(calls[0].arguments) == {"items": [ITEM]} and calls[2].input == "+x"
    assert [(tool.type, tool.name) for tool in response.tools] == [
        ("function", "read"),
        ("namespace", "mcp__ui"),
    ]

    history = [item.model_dump(exclude_none=True) for item in calls]
    history += [{"type": f"{item.type}_output", "call_id": item.call_id, "output": "ok"} for item in calls]
    assert output in server.seen(respond(server, "Done.", history)[1])["prompt"]


@pytest.mark.parametrize(
    ("choice", "allowed"),
    [
        ("required", ["read", "mcp__ui__read", "ask"]),
        ({"type": "function", "name": "collect_preferences", "namespace": "mcp__ui"}, ["ask"]),
        ([{"type": "namespace", "name": "mcp__ui"}], ["mcp__ui__read", "ask"]),
        ([{"type": "function", "name": "read", "namespace": "mcp__ui"}], ["mcp__ui__read"]),
        ([{"type": "function", "name": "read"}, {"type": "web_search"}], ["read"]),
    ],
    ids=str,
)
def test_a_choice_may_name_a_namespace_or_its_members(server, choice, allowed):
    if isinstance(choice, list):
        choice = {"type": "allowed_tools", "mode": "required", "tools": choice}
    outputs = {name: call(name, {"path": "a"}) for name in ("read", "mcp__ui__read")} | {"ask": ASKING}
    marks = {name: respond(server, output, tool_choice=choice)[1] for name, output in outputs.items()}
    assert [name for name, mark in marks.items() if server.mask_allowed(mark)] == allowed


def test_a_type_of_tool_that_the_host_drops_gets_one_warning(server):
    for _ in range(2):
        respond(server, "Ok", tools=[READ_TOOL, {"type": "image_generation"}])
    assert server.log.count("tools of type 'image_generation'") == 1


@pytest.mark.skipif(HOST != "vllm" or RELEASE < (0, 36), reason="only newer vLLM has a tool search for GLM")
def test_searched_tools_are_shown_required_first(server):
    search = {"call_id": "c1", "execution": "client", "status": "completed"}
    history = [
        {"type": "tool_search_call", "arguments": {"query": "ask"}, **search},
        {"type": "tool_search_output", "tools": [{**NAMESPACE, "tools": [ASK]}], **search},
    ]
    mark = respond(server, ASKING, history, tools=[{"type": "tool_search", "execution": "client"}])[1]
    assert key_order(server.seen(mark)["prompt"]) == ["prompt", "tag", "choices"] and server.mask_allowed(
        mark
    )
