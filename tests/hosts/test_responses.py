"""What reaches the client, in the situations where stock parsers go wrong or a host adds something."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.clients import APIS, WAYS, ask, openai_client
from tests.rig.model import tokenizer
from tests.rig.serve import HOST
from tests.samples import TOOLS, call

READ_A, READ_B = (call("read", {"path": name}) for name in "ab")
TWO_READS = [("read", {"path": "a"}), ("read", {"path": "b"})]
only_sglang = pytest.mark.skipif(HOST != "sglang", reason="sglang's option")
only_vllm = pytest.mark.skipif(HOST != "vllm", reason="vLLM's option")


def chat(server, output, script=None, **fields):
    messages = [{"role": "user", "content": server.script(output, **(script or {}))}]
    return openai_client(server.url).chat.completions.create(
        model="glm", messages=messages, tools=TOOLS, **fields
    )


@pytest.mark.parametrize(
    ("api", "fields"), [("chat", {"stop": ["zz"]}), ("messages", {"stop_sequences": ["never matches"]})]
)
@pytest.mark.parametrize("chunk", [1, 3])
def test_a_stop_string_that_never_matches_loses_nothing(server, api, fields, chunk):
    reply = ask(
        server, f"Hm.</think>Both.{READ_A}{READ_B}", TOOLS, api, True, script={"chunk": chunk}, **fields
    )
    assert reply.parts == ("Hm.", "Both.", TWO_READS)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("between", ["\n", "Then b."])
@pytest.mark.parametrize("chunk", [2, 3, 4, 6, 8, 50])
def test_text_may_share_a_step_with_the_end_of_a_call(server, api, between, chunk):
    reply = ask(server, f"Hm.</think>{READ_A}{between}{READ_B}Ok", TOOLS, api, True, script={"chunk": chunk})
    assert reply.parts == ("Hm.", between.strip() + "Ok", TWO_READS)


@pytest.mark.parametrize("api", APIS)
def test_a_think_tag_in_a_value_or_the_answer_does_not_reopen_reasoning(server, api):
    arguments = {"path": "a", "text": "x <think>y</think> z"}
    reply = ask(server, "Hm.</think>See <think>." + call("write", arguments), TOOLS, api, True)
    assert reply.parts == ("Hm.", "See <think>.", [("write", arguments)])


@pytest.mark.parametrize(("api", "stream"), WAYS[:4])
def test_only_the_first_call_is_returned_when_calls_may_not_be_parallel(server, api, stream):
    assert (
        ask(server, "Hm.</think>" + READ_A + READ_B, TOOLS, api, stream, parallel_tool_calls=False).calls
        == TWO_READS[:1]
    )


def test_each_of_several_choices_gets_its_own_calls(server):
    whole = chat(server, "Hm.</think>" + READ_A, n=3)
    assert [choice.message.tool_calls[0].function.arguments for choice in whole.choices] == [
        '{"path": "a"}'
    ] * 3
    streamed = [""] * 3
    for choice in (
        choice for chunk in chat(server, "Hm.</think>" + READ_A, n=3, stream=True) for choice in chunk.choices
    ):
        streamed[choice.index] += "".join(piece.function.arguments for piece in choice.delta.tool_calls or ())
    assert streamed == ['{"path": "a"}'] * 3


@pytest.mark.parametrize("closer", ["</think>", ""])
@pytest.mark.parametrize(
    "options", [None, {"include_usage": True}, {"include_usage": True, "continuous_usage_stats": True}]
)
def test_usage_counts_every_token_and_the_reasoning(server, closer, options):
    thought = "Let me look at the file first."
    output = thought + closer + READ_A
    usage = (
        list(chat(server, output, stream=True, stream_options=options))[-1].usage
        if options
        else chat(server, output).usage
    )
    assert usage.completion_tokens == len(tokenizer().encode(output)) + 1
    if HOST == "vllm":
        assert usage.completion_tokens_details.reasoning_tokens == len(tokenizer().encode(thought))
    elif closer:  # sglang's scheduler does the counting, and includes the closer.
        assert usage.reasoning_tokens == len(tokenizer().encode(thought)) + 1


@only_vllm
@pytest.mark.parametrize("stream", [False, True])
def test_include_reasoning(server, stream):
    assert ask(server, "Hm.</think>Ok" + READ_A, TOOLS, stream=stream, include_reasoning=False).parts == (
        "",
        "Ok",
        TWO_READS[:1],
    )


@only_sglang
@pytest.mark.parametrize("stream", [False, True])
def test_unseparated_reasoning_stays_in_the_content_and_its_drafts_do_not_run(server, stream):
    reply = ask(
        server, f"Not {READ_B} yet.</think>Ok{READ_A}", TOOLS, stream=stream, separate_reasoning=False
    )
    assert reply.parts == ("", f"Not {READ_B} yet.</think>Ok", TWO_READS[:1])


@only_sglang
def test_unstreamed_reasoning_comes_in_one_piece(server):
    chunks = chat(server, "One, two, three.</think>Ok", stream=True, extra_body={"stream_reasoning": False})
    pieces = [
        getattr(choice.delta, "reasoning_content", None) for chunk in chunks for choice in chunk.choices
    ]
    assert list(filter(None, pieces)) == ["One, two, three."]


@only_sglang
@pytest.mark.parametrize("stream", [False, True])
def test_force_nonempty_content(server, stream):
    reply = ask(
        server, "Only a thought.", stream=stream, chat_template_kwargs={"force_nonempty_content": True}
    )
    assert reply.content == "Only a thought."


@only_sglang
def test_the_native_parsing_endpoints_use_the_plugin(server):
    text = call("write", {"path": "a", "text": '"quoted"'})
    parsed = server.http.post(
        "/parse_function_call", json={"text": text, "tool_call_parser": "glm", "tools": TOOLS}
    ).json()
    assert json.loads(parsed["calls"][0]["parameters"])["text"] == '"quoted"'
    split = server.http.post(
        "/separate_reasoning", json={"text": "\n<think>a</think>b", "reasoning_parser": "glm47"}
    ).json()
    assert (split["reasoning_text"], split["text"]) == ("a", "b")
    split = server.http.post(
        "/separate_reasoning", json={"text": "<think>a" + READ_A, "reasoning_parser": "glm47"}
    ).json()
    assert (split["reasoning_text"], split["text"]) == ("a", READ_A)


@only_vllm
def test_render_and_derender(server):
    request = {"model": "glm", "messages": [{"role": "user", "content": "Go."}], "tools": TOOLS}
    rendered = server.http.post("/v1/chat/completions/render", json=request).raise_for_status().json()
    assert re.findall(r'"(tag|choices)": \{', tokenizer().decode(rendered["token_ids"])) == ["tag", "choices"]
    assert "root ::=" in rendered["sampling_params"]["structured_outputs"]["structural_tag"]
    choice = {"index": 0, "token_ids": tokenizer().encode("Hm.</think>Ok" + READ_A), "finish_reason": "stop"}
    body = {
        "model": "glm",
        "chat_request": request,
        "generate_response": {"request_id": "r", "choices": [choice]},
    }
    for prompt in ({}, {"prompt_token_ids": rendered["token_ids"]}):
        derendered = server.http.post("/v1/chat/completions/derender", json=body | prompt).raise_for_status()
        message = derendered.json()["choices"][0]["message"]
        assert (message["reasoning"], message["content"]) == ("Hm.", "Ok")
        assert message["tool_calls"][0]["function"] == {"name": "read", "arguments": '{"path": "a"}'}


def test_200_concurrent_streams_with_aborts_return_exactly_their_own_calls(server):
    def run(number):
        arguments = {"path": f"file{number}", "text": f"line of {number}\n" * 30}
        output = f"Thought {number}.</think>" + call("write", arguments)
        if number % 4:
            return ask(server, output, TOOLS, APIS[number % 3], True).parts == (
                f"Thought {number}.",
                "",
                [("write", arguments)],
            )
        with chat(server, output, stream=True) as stream:
            return any(choice.delta.tool_calls for chunk in stream for choice in chunk.choices)

    with ThreadPoolExecutor(200) as pool:
        assert all(pool.map(run, range(200)))
    assert ask(server, "Hm.</think>" + READ_A, TOOLS, stream=True).calls == TWO_READS[:1]


def counters(server):
    lines = re.findall(
        r"^(glm_plugin_\w+_total\S*) (\S+)$",
        server.http.get("/metrics", follow_redirects=True).text,
        re.MULTILINE,
    )
    return {name: float(value) for name, value in lines}


@pytest.mark.parametrize("stream", [False, True])
def test_counters_are_on_the_hosts_metrics_page(server, stream):
    contradictory = {
        "type": "function",
        "function": {"name": "odd", "parameters": {"properties": {"x": {"type": "integer", "enum": ["a"]}}}},
    }
    output = "Hm." + READ_A.replace("<arg_value>", "") + call("secret_name") + "<tool_call>read<arg_key>pa"
    before = counters(server)
    ask(server, output, [*TOOLS, contradictory], stream=stream)
    after = counters(server)
    growth = {name: after[name] - before[name] for name in after if "token_cache" not in name}
    assert {name: amount for name, amount in growth.items() if amount} == {
        "glm_plugin_calls_total": 3,
        "glm_plugin_unfinished_calls_total": 1,
        "glm_plugin_unknown_tools_total": 1,
        "glm_plugin_relaxed_schemas_total": 1,
        'glm_plugin_repairs_total{kind="missing_value_opener"}': 1,
        'glm_plugin_repairs_total{kind="missing_think_closer"}': 1,
    }
    assert "secret_name" not in server.log
