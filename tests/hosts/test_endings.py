"""A response says how its output ended, and a call that was cut never looks ready to run."""

import pytest

from glm_plugin.hosts.unfinished import is_json_object
from tests.hosts.clients import WAYS, ask
from tests.rig.model import tokenizer
from tests.rig.serve import HOST
from tests.samples import TEXT, TOOLS, call, obj, tool

WIPE = tool("wipe", obj({"path": TEXT, "dry_run": {"type": "boolean"}}, ["path"]))
ARGUMENTS = {"path": "./build/cache", "dry_run": True}
OUTPUT = "Hm.</think>" + call("wipe", ARGUMENTS)
only_vllm = pytest.mark.skipif(HOST != "vllm", reason="sglang leaves these to its detokenizer")


def stop(api, *strings):
    return {"stop_sequences" if api == "messages" else "stop": list(strings)}


def runnable(reply):
    return [name for name, arguments in reply.raw_calls if is_json_object(arguments)]


@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("last", ["wipe", "cache", "</arg_value>", "<arg_key>", "true</arg_value>"])
def test_a_call_cut_by_max_tokens_is_unfinished_wherever_the_cut_falls(server, api, stream, last):
    written = OUTPUT[: OUTPUT.index(last) + len(last)]
    reply = ask(server, written, [WIPE], api, stream, script={"finish": "length"})
    assert not runnable(reply) and reply.finish == "length"


@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("string", ["/cache", "<arg_key>dry", "</arg_value>"])
@pytest.mark.parametrize("earlier", ["", call("ping")], ids=["alone", "after a call"])
def test_a_call_cut_by_a_stop_string_is_unfinished(server, api, stream, string, earlier):
    output = OUTPUT.replace("</think>", "</think>" + earlier)
    reply = ask(server, output, [*TOOLS, WIPE], api, stream, **stop(api, "never", string))
    assert runnable(reply) == (["ping"] if earlier else [])
    assert api == "responses" or reply.finish == "stop"


@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("chunk", [1, 50])
def test_a_stop_string_that_is_the_calls_closer_finishes_it(server, api, stream, chunk):
    reply = ask(server, OUTPUT * 2, [WIPE], api, stream, script={"chunk": chunk}, **stop(api, "</tool_call>"))
    assert reply.parts == ("Hm.", "", [("wipe", ARGUMENTS)]) and reply.finish == "tool_calls"


@pytest.mark.parametrize("stream", [False, True])
def test_a_clients_stop_token_counts_as_a_stop_string(server, stream):
    def stopped_at(token):
        return ask(server, OUTPUT, [WIPE], stream=stream, stop_token_ids=tokenizer().encode(token))

    assert stopped_at("</tool_call>").calls == [("wipe", ARGUMENTS)]
    cut = stopped_at("</arg_value>")
    assert not runnable(cut) and cut.finish == "stop"


@pytest.mark.parametrize(("api", "stream"), WAYS)
def test_a_turn_that_the_model_ends_without_the_closer_is_still_repaired(server, api, stream):
    reply = ask(server, OUTPUT.removesuffix("</tool_call>"), [WIPE], api, stream, **stop(api, "<|user|>"))
    assert reply.calls == [("wipe", ARGUMENTS)]


@only_vllm
@pytest.mark.parametrize(("api", "stream"), WAYS)
@pytest.mark.parametrize("tools", [(), TOOLS], ids=["no tools", "tools"])
def test_control_tokens_stay_out_of_the_text(server, api, stream, tools):
    assert ask(server, "H<sop>m.</think>Hi[gMASK]<sop>", tools, api, stream).parts == ("Hm.", "Hi", [])


@only_vllm
@pytest.mark.parametrize("stream", [False, True])
def test_control_tokens_stay_in_a_value_and_a_kept_stop_token_does_not(server, stream):
    fields = {"stream": stream, "include_stop_str_in_output": True}
    assert ask(server, 'Hm.</think>{"a":1}', **fields).content == '{"a":1}'
    arguments = {"path": "a", "text": "[gMASK]<sop>"}
    output = "Hm.</think>" + call("write", arguments).replace("</arg_value></tool_call>", "</tool_call>")
    assert ask(server, output, TOOLS, **fields).parts == ("Hm.", "", [("write", arguments)])
