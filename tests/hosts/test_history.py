"""What the model sees of earlier turns: its reasoning, and the results of a tool search."""

import json

import pytest

from tests.hosts.clients import APIS, anthropic_client, anthropic_tools, ask
from tests.rig.data import HAS_DATA
from tests.rig.model import tokenizer
from tests.rig.serve import HOST
from tests.samples import READ

THOUGHT = "Weigh the options."
KEEP_ALL = {"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}}


def second_turn(api, question):
    """The path and the body of a request whose first turn had reasoning."""
    first, last = ({"role": "user", "content": text} for text in ("Hi.", question))
    if api == "chat":
        answer = [
            {"role": "assistant", "content": "Yes.", "reasoning": THOUGHT, "reasoning_content": THOUGHT}
        ]
        return "/v1/chat/completions", {"messages": [first, *answer, last]}
    if api == "responses":
        text = [{"type": "reasoning_text", "text": THOUGHT}]
        answer = [{"type": "reasoning", "id": "rs_1", "summary": [], "content": text}]
        return "/v1/responses", {"input": [first, *answer, {"role": "assistant", "content": "Yes."}, last]}
    blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": "s"}, {"type": "text", "text": "Yes."}]
    return "/v1/messages", {
        "messages": [first, {"role": "assistant", "content": blocks}, last],
        "max_tokens": 4096,
    }


def prompt_of(server, api, fields):
    mark = server.script("Hm.</think>Ok")
    path, body = second_turn(api, mark)
    server.http.post(path, json={"model": "glm", **body, **fields}).raise_for_status()
    return server.seen(mark)["prompt"]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        *[(api, {"thinking": {"type": "enabled", "clear_thinking": False}}) for api in APIS[:2]],
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 2000, "clear_thinking": False}}),
        ("messages", KEEP_ALL),
    ],
    ids=str,
)
def test_earlier_reasoning_is_kept_on_request(server, api, fields):
    assert THOUGHT in prompt_of(server, api, fields)
    assert THOUGHT not in prompt_of(server, api, {})


def test_earlier_reasoning_is_cleared_on_request_where_the_template_would_keep_it(servers):
    assert THOUGHT in prompt_of(servers["5.3"], "chat", {})
    assert THOUGHT not in prompt_of(servers["5.3"], "chat", {"thinking": {"clear_thinking": True}})


def test_token_counting_follows_the_edit(server):
    prompt = prompt_of(server, "messages", KEEP_ALL)
    body = second_turn("messages", prompt[prompt.index("[[script:") : prompt.rindex("]]") + 2])[1]
    counted = server.http.post("/v1/messages/count_tokens", json={"model": "glm", **body, **KEEP_ALL})
    assert counted.json()["input_tokens"] == len(tokenizer().encode(prompt))


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": {"enabled": False}},
        {"chat_template_kwargs": {"thinking": False}},
        {"thinking": {"type": "disabled"}},
    ],
    ids=str,
)
def test_thinking_is_switched_off_however_it_is_spelled(servers, api, fields):
    reply = ask(servers["4.7"], "Ok", api=api, **fields)
    assert reply.parts == ("", "Ok", []) and servers["4.7"].seen(reply.mark)["prompt"].endswith("</think>")
    assert "Reasoning Effort: Low" in prompt_of(servers["5.3"], api, fields)


@pytest.mark.parametrize("stream", [False, True])
def test_thinking_blocks_are_signed(server, stream):
    request = {
        "model": "glm",
        "max_tokens": 99,
        "messages": [{"role": "user", "content": server.script("Hm.</think>Ok")}],
    }
    messages = anthropic_client(server.url).messages
    if stream:
        with messages.stream(**request) as events:
            thinking, text = events.get_final_message().content
    else:
        thinking, text = messages.create(**request).content
    assert (thinking.thinking, text.text) == ("Hm.", "Ok") and thinking.signature


@pytest.mark.skipif(HOST == "sglang" and not HAS_DATA, reason="sglang gives the stand-in template only text")
@pytest.mark.parametrize("version", ["4.6", "4.7", "5.3"])
def test_a_tool_reference_is_readable(servers, version):
    server = servers[version]
    mark = server.script("Ok")
    search = {"type": "tool_use", "id": "c1", "name": "search", "input": {}}
    found = {
        "type": "tool_result",
        "tool_use_id": "c1",
        "content": [{"type": "tool_reference", "tool_name": "read"}],
    }
    messages = [("user", mark), ("assistant", [search]), ("user", [found])]
    anthropic_client(server.url).messages.create(
        model="glm",
        max_tokens=99,
        tools=anthropic_tools([READ]),
        messages=[{"role": role, "content": content} for role, content in messages],
    )
    result = server.seen(mark)["prompt"].rpartition("<|observation|>")[2]
    assert "tool_reference" not in result
    assert "The tool read is available." in result or json.dumps("read") in result
