"""The facts of a request, and the tag and the parser that follow from them."""

import json
from types import SimpleNamespace

import pytest

import glm_plugin
from glm_plugin import Quoting, Start
from glm_plugin.conversation import quoting_of
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from tests.samples import TOOLS, call

EVERY_PLACE_THAT_SHOWS = [
    lambda text: {"role": "user", "content": text},
    lambda text: {"role": "tool", "content": [{"type": "text", "text": text}]},
    lambda text: {"role": "user", "content": [{"type": "tool_result", "content": [{"text": text}]}]},
    lambda text: {"type": "function_call_output", "output": text},
    lambda text: {"type": "custom_tool_call_output", "output": [{"type": "input_text", "text": text}]},
    lambda text: SimpleNamespace(role="user", content=[SimpleNamespace(text=text)]),
]


@pytest.mark.parametrize("message", EVERY_PLACE_THAT_SHOWS)
@pytest.mark.parametrize(
    ("text", "quoting"),
    [
        ("arg_key and tool_call> and <think>", Quoting.NONE),
        *[(f"a {tag} b", Quoting.CALL_TAGS) for tag in ("<tool_call>", "</tool_call>")],
        *[(f"a {tag} b", Quoting.ALL) for tag in ("<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>")],
    ],
)
def test_users_and_tool_results_show_markers(message, text, quoting):
    assert quoting_of([message("Hi."), message(text), message("Go on.")]) is quoting
    assert quoting_of([message("<arg_key>"), message(text)]) is Quoting.ALL


@pytest.mark.parametrize(
    "message",
    [
        *[{"role": role, "content": call("f", {"a": "b"})} for role in ("system", "developer", "assistant")],
        {"type": "reasoning", "content": [{"text": "<arg_key>"}]},
        {"type": "function_call", "arguments": '{"a": "<arg_key>"}'},
        {"role": "user", "content": None},
    ],
)
def test_instructions_and_the_models_own_text_show_none(message):
    assert quoting_of([message]) is Quoting.NONE


def test_the_library_takes_the_rule_from_the_conversation_or_a_flag():
    tags = {quoting: glm_plugin.structural_tag(TOOLS, quoting=quoting.value) for quoting in Quoting}
    messages = [{"role": "user", "content": "<arg_key>"}]
    assert len(set(tags.values())) == 3
    assert glm_plugin.structural_tag(TOOLS) == tags[Quoting.NONE]
    assert glm_plugin.structural_tag(TOOLS, messages=messages) == tags[Quoting.ALL]
    assert glm_plugin.structural_tag(TOOLS, messages=messages, quoting="none") == tags[Quoting.NONE]


@pytest.mark.parametrize("start", Start)
def test_the_name_of_a_start_stands_for_it(start):
    text = "<think>a</think>b"
    assert glm_plugin.parse(text, None, prompt=start.value) == glm_plugin.parse(text, (), prompt=start)
    assert glm_plugin.parse("a</think>b", prompt="reasoning").reasoning == "a"


def test_markup_in_a_formatted_answer_is_text_and_a_call_before_any_text_is_a_call():
    turn, answer = Turn(Toolset.from_definitions(TOOLS), has_format=True), json.dumps({"text": call("ping")})
    message = turn.parser().parse("</think>" + answer)
    assert (message.content, message.tool_calls) == (answer, [])
    assert [found.name for found in turn.parser().parse("</think>" + call("ping")).tool_calls] == ["ping"]
