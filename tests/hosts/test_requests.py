"""What reaches the engine: the prompt and the grammar."""

import json
import re

import pytest

from tests.hosts.clients import APIS, WAYS, BadRequest, anthropic_client, anthropic_tools, ask, openai_client
from tests.rig.model import tokenizer
from tests.rig.serve import HOST
from tests.samples import INTEGER, PREFERENCES, READ, TEXT, TOOLS, call, obj, strict, tool

READ_A = call("read", {"path": "a"})
ITEM = {"prompt": "Tea?", "tag": "drink", "choices": ["yes", "no"]}
CHECKED = {"check_grammar": True}


def turn(version, answer, calls=()):
    """A turn with the reasoning `Hm.`, in that version's layout."""
    gap = "\n" if version == "4.6" else ""
    markup = "".join(gap + call(name, arguments, gap) for name, arguments in calls)
    return f"{gap}<think>" * bool(gap) + f"Hm.</think>{gap}{answer}{markup}"


def key_order(prompt):
    return re.findall(r'"(prompt|choices|tag)": \{', prompt)


def mask_allows(server, output, tools=TOOLS, api="chat", **fields):
    return server.mask_allowed(ask(server, output, tools, api, script=CHECKED, **fields).mark)


@pytest.mark.parametrize("version", ["4.6", "4.7", "5.3"])
@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("definition", [PREFERENCES, strict(PREFERENCES)], ids=["default", "strict"])
def test_one_flag_brings_all_four_parts(servers, version, api, stream, definition):
    server, calls = servers[version], [("collect_preferences", {"items": [ITEM]})]
    reply = ask(server, turn(version, "Asking.", calls), [definition], api, stream, script=CHECKED)
    assert reply.parts == ("Hm.", "Asking.", calls) and reply.finish == "tool_calls"
    assert key_order(server.seen(reply.mark)["prompt"]) == ["prompt", "tag", "choices"]
    assert server.mask_allowed(reply.mark)
    without_tag = [("collect_preferences", {"items": [{"prompt": "Tea?", "choices": []}]})]
    assert not mask_allows(server, turn(version, "", without_tag), [definition], api)


def test_responses_echoes_the_tools_as_they_were_sent(server):
    sent = {"type": "function", **PREFERENCES["function"]}
    response = openai_client(server.url).responses.create(
        model="glm", input=server.script("a</think>b"), tools=[sent]
    )
    assert json.dumps(response.tools[0].parameters) == json.dumps(sent["parameters"])


def test_token_counting_sees_the_reordered_prompt(server):
    reply = ask(server, "a</think>b", [PREFERENCES], "messages")
    messages, prompt = (
        [{"role": "user", "content": f"Go on. {reply.mark}"}],
        server.seen(reply.mark)["prompt"],
    )
    counted = anthropic_client(server.url).messages.count_tokens(
        model="glm", messages=messages, tools=anthropic_tools([PREFERENCES])
    )
    assert counted.input_tokens == len(tokenizer().encode(prompt))
    tokens = server.http.post(
        "/tokenize", json={"model": "glm", "messages": messages, "tools": [PREFERENCES]}
    ).json()["tokens"]
    assert key_order(tokenizer().decode(tokens)) == ["prompt", "tag", "choices"]


@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("fault", [{"$ref": "#/$defs/Query"}, {"type": "strnig"}], ids=["ref", "type"])
def test_a_fault_stays_in_its_property_unless_the_tool_is_strict(server, api, stream, fault):
    search = tool("search", obj({"q": fault, "n": INTEGER}, ["q"]))
    arguments = {"q": "a", "n": 1}
    reply = ask(
        server, "Hm.</think>" + call("search", arguments), [READ, search], api, stream, script=CHECKED
    )
    assert reply.calls == [("search", arguments)] and server.mask_allowed(reply.mark)
    assert not mask_allows(server, "Hm.</think>" + call("search", {"q": "a", "n": "x"}), [READ, search], api)
    with pytest.raises(BadRequest, match=rf"search.*{re.escape(next(iter(fault)))}"):
        ask(server, "", [READ, strict(search)], api, stream)
    none = {"type": "none"} if api == "messages" else "none"
    assert ask(server, "Hm.</think>Ok", [strict(search)], api, stream, tool_choice=none).content == "Ok"


@pytest.mark.parametrize(("api", "stream"), WAYS)
def test_a_schema_past_a_limit_gets_a_400_that_names_the_tool_and_the_limit(server, api, stream):
    nested = json.loads('{"type": "object", "properties": {"x": ' * 70 + "{}" + "}}" * 70)
    with pytest.raises(BadRequest, match=r"search.*deeper than the limit"):
        ask(server, "", [READ, tool("search", nested)], api, stream)


@pytest.mark.parametrize("api", APIS)
def test_unusual_but_valid_schemas_are_served(server, api):
    properties = {
        "anything": True,
        "pair": {"type": "array", "items": [TEXT, INTEGER]},
        "word": {"pattern": r"^\p{L}+$"},
    }
    definition = tool("f", obj(properties, **{"$schema": "http://json-schema.org/draft-07/schema#"}))
    arguments = {"anything": "a", "pair": ["b", 1]}
    reply = ask(server, "</think>" + call("f", arguments), [definition], api, script=CHECKED)
    assert reply.calls == [("f", arguments)] and server.mask_allowed(reply.mark)


def effort_of(server, reply):
    return re.search(r"Reasoning Effort: (\w+)", server.seen(reply.mark)["prompt"])[1][:3]


@pytest.mark.parametrize(
    ("api", "fields", "effort"),
    [
        ("chat", {}, "Max"),
        *[("chat", {"reasoning_effort": level}, "Low") for level in ("none", "minimal", "low")],
        ("chat", {"reasoning_effort": "medium"}, "Hig"),
        ("chat", {"chat_template_kwargs": {"enable_thinking": False}}, "Low"),
        ("chat", {"chat_template_kwargs": {"thinking": False}}, "Low"),
        ("chat", {"chat_template_kwargs": {"reasoning_effort": "medium"}}, "Hig"),
        ("chat", {"thinking": {"type": "disabled"}}, "Low"),
        ("chat", {"reasoning_effort": "high", "chat_template_kwargs": {"enable_thinking": False}}, "Hig"),
        *[("responses", {"reasoning": {"effort": level}}, "Low") for level in ("none", "minimal")],
        ("responses", {"reasoning": {"effort": "medium"}}, "Hig"),
        ("messages", {"thinking": {"type": "disabled"}}, "Low"),
        ("messages", {"output_config": {"effort": "medium"}}, "Hig"),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 2000}}, "Max"),
    ],
    ids=str,
)
def test_effort_on_a_model_that_always_thinks(servers, api, fields, effort):
    reply = ask(servers["5.3"], "Hm.</think>Yes.", TOOLS, api, script=CHECKED, **fields)
    assert effort_of(servers["5.3"], reply) == effort
    assert reply.parts == ("Hm.", "Yes.", []) and servers["5.3"].mask_allowed(reply.mark)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("arguments", ["", '{"path": "a.py", "text": "def f(', "[]"])
def test_a_conversation_goes_on_after_a_cut_call(server, api, arguments):
    cut = {"id": "call_1", "type": "function", "function": {"name": "write", "arguments": arguments}}
    history = [
        {"role": "user", "content": "Write it."},
        {"role": "assistant", "content": "", "tool_calls": [cut]},
        {"role": "tool", "tool_call_id": "call_1", "content": "bad arguments"},
    ]
    reply = ask(server, "Hm.</think>Again.", TOOLS, api, history=history)
    assert reply.content == "Again." and "bad arguments" in server.seen(reply.mark)["prompt"]


@pytest.mark.parametrize("version", ["4.6", "4.7", "5.3"])
def test_developer_messages_reach_the_prompt(servers, version):
    history = [{"role": "developer", "content": "Answer in French."}, {"role": "user", "content": "Hi."}]
    reply = ask(servers[version], turn(version, "Salut."), history=history)
    assert re.search(r"<\|system\|>\s*Answer in French", servers[version].seen(reply.mark)["prompt"])


@pytest.mark.parametrize("version", ["4.6", "4.7", "5.3"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "thought", [{}, {"reasoning_content": "Easy.", "reasoning": "Easy."}], ids=["", "thought"]
)
def test_a_prefilled_answer_goes_on_as_content(servers, version, stream, thought):
    history = [
        {"role": "user", "content": "Name colours."},
        {"role": "assistant", "content": "They are", **thought},
    ]
    reply = ask(
        servers[version],
        " red.",
        stream=stream,
        history=history,
        continue_final_message=True,
        add_generation_prompt=False,
    )
    assert (reply.reasoning, reply.content) == ("", " red.")
    assert re.search(
        rf"{thought.get('reasoning', '')}</think>\s*They are\Z", servers[version].seen(reply.mark)["prompt"]
    )


@pytest.mark.skipif(HOST != "vllm", reason="vLLM's field")
def test_a_thinking_budget_reaches_the_engine(server):
    reply = ask(server, "Hm.</think>Yes.", thinking_token_budget=50)
    assert server.seen(reply.mark)["sampling"]["thinking_token_budget"] == 50
