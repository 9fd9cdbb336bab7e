"""What a model that slips is left with, under each of the three rules."""

import json
import random

import pytest

import glm_plugin
from glm_plugin import Quoting, Start, wire
from tests.corpus import SLIPS, score_slips
from tests.grammar.damage import damaged
from tests.grammar.masks import allows, compile_tag, faults_of_turn, first_refusal, walk
from tests.rig.data import HAS_DATA, distinct_tools
from tests.rig.model import STOPS
from tests.samples import INTEGER, TEXT, TOOLS, call, obj, strict, tool, valid_arguments

READ_A = call("read", {"path": "a"})
WIDE = tool("wide", obj({"n": INTEGER, **{f"k{n}": TEXT for n in range(11)}}, ["n", "k0"]))
SHORT = tool("short", obj({"text": {"type": "string", "maxLength": 40}, "n": INTEGER}, ["text"]), strict=True)
WITHOUT_FORMAT = [case for case in SLIPS if "response_format" not in case["request"]]


def play(case, text, finish="stop"):
    request = case["request"]
    prompt = Start.UNDECIDED if case["model"] == "glm-4.6" else Start.REASONING
    options = {
        key: request[key] for key in ("tool_choice", "parallel_tool_calls", "messages") if key in request
    }
    refusal = first_refusal(compile_tag(request["tools"], prompt=prompt, **options), text, finish == "stop")
    message = glm_plugin.parse(text, request["tools"], prompt=prompt)
    calls = [{"name": found.name, "arguments": found.arguments} for found in message.tool_calls]
    response = {"reasoning": message.reasoning, "content": message.content, "tool_calls": calls}
    return refusal and refusal[1], {**response, "finish_reason": "tool_calls" if calls else "stop"}


@pytest.mark.parametrize("case", WITHOUT_FORMAT, ids=[case["id"] for case in WITHOUT_FORMAT])
def test_the_slips(case):
    assert score_slips.check(case, play) is None


def damaged_turns(quoting):
    """(tools, grammar, the intended call, a damaged one), for right calls in both layouts."""
    rng = random.Random(0)
    for tools in [[*TOOLS, WIDE, SHORT], *(rng.sample(distinct_tools(), 12) for _ in range(3 * HAS_DATA))]:
        grammar = compile_tag(tools, quoting=quoting)
        for definition in tools:
            for arguments, gap in zip(valid_arguments(definition, rng, 2), ["", "\n"], strict=False):
                right = call(definition["function"]["name"], arguments, gap)
                assert allows(grammar, gap + right)
                damages = list(damaged(right))
                for damage in rng.sample(damages, min(len(damages), 30)):
                    yield tools, grammar, right, gap + damage.text


def calls_in(text, tools):
    calls = glm_plugin.parse(text, tools, prompt=Start.ANSWER).tool_calls
    return [(found.name, found.finished and json.loads(found.arguments)) for found in calls]


def holds_a_marker_in_a_value(text):
    return any(
        marker in value.partition(wire.VALUE_END)[0]
        for value in text.split(wire.KEY_END + wire.VALUE)[1:]
        + text.split(f"{wire.KEY_END}\n{wire.VALUE}")[1:]
        for marker in wire.ARGUMENT_MARKERS
    )


def test_a_damaged_call_is_refused_before_a_marker_is_in_a_value_or_is_read_as_intended():
    refused = repaired = 0
    for tools, grammar, right, text in damaged_turns(Quoting.NONE):
        if refusal := first_refusal(grammar, text):
            taken, token = refusal
            assert not holds_a_marker_in_a_value(taken), (text, taken)
            # The stop token may be refused only where stopping is the slip.
            assert token not in STOPS or text.strip() == right.removesuffix(wire.CALL_END).strip(), text
            refused += 1
        else:
            assert calls_in(text, tools) == calls_in(right, tools), text
            repaired += 1
    assert refused > 200 and repaired > 3


def test_where_markers_are_data_a_turn_can_end_inside_a_raw_value():
    ended = 0
    for _, grammar, _, text in damaged_turns(Quoting.ALL):
        refusal = first_refusal(grammar, text)
        if refusal and refusal[1] in STOPS and text.endswith(wire.CALL_END):
            # Only a JSON string may trap the model, and a raw value is told from one by taking a newline.
            assert not allows(grammar, text + "\n", stop=False), text
        ended += not refusal and holds_a_marker_in_a_value(text)
    assert ended > (20 if HAS_DATA else 5)


@pytest.mark.parametrize("quoting", Quoting)
@pytest.mark.parametrize(("name", "key"), [("write", "text"), ("wide", "k0"), ("wide", "k7")])
def test_the_way_out_is_open_with_required_keys_unwritten(quoting, name, key):
    grammar = compile_tag([*TOOLS, WIDE], quoting=quoting)
    opening = f"<tool_call>{name}<arg_key>{key}</arg_key><arg_value>grep '<tool_call>' log"
    assert allows(grammar, opening + "</tool_call>")
    assert not allows(grammar, opening)
    assert not allows(grammar, opening + "</arg_value></tool_call>")


@pytest.mark.parametrize(
    ("text", "allowed_from"),
    [
        ("Plain, with <think> tags.</think>Hi <think>", Quoting.NONE),
        ("</think>See `<tool_call>`, `</tool_call>` and <tool_call>...</tool_call>.", Quoting.NONE),
        (
            "</think>" + call("write", {"path": "<|assistant|>", "text": "<tool_call>x</tool_call>."}),
            Quoting.NONE,
        ),
        (
            "</think>"
            + call("collect_preferences", {"items": r'[{"prompt": "\u003carg_key>", "tag": "<a"}]'}),
            Quoting.NONE,
        ),
        ("Is <tool_call> due?</think>", Quoting.CALL_TAGS),
        ("</think>Tags:\n<tool_call>, and\n</tool_call>", Quoting.CALL_TAGS),
        ("</think>ping</tool_call>", Quoting.CALL_TAGS),
        ("</think>" + call("write", {"path": "a", "text": 'END = "</tool_call>"'}), Quoting.CALL_TAGS),
        (f"Maybe {READ_A}? No.</think>", Quoting.ALL),
        ("</think>It starts at <|assistant|>.", Quoting.ALL),
        ("</think>Keys follow <arg_key>.", Quoting.ALL),
        ("</think>" + call("write", {"path": "a", "text": f"x = '{READ_A}'"}), Quoting.ALL),
        ("</think>" + call("short", {"text": "a <arg_key> b"}), Quoting.ALL),
        (
            "</think>" + call("collect_preferences", {"items": [{"prompt": "<</arg_value>", "tag": ""}]}),
            Quoting.ALL,
        ),
    ],
)
def test_a_marker_is_data_only_once_it_has_been_shown(text, allowed_from):
    rules = list(Quoting)
    allowing = [
        q for q in rules if allows(compile_tag([*TOOLS, SHORT], prompt=Start.REASONING, quoting=q), text)
    ]
    assert allowing == rules[rules.index(allowed_from) :]


@pytest.mark.parametrize("quoting", Quoting)
def test_one_call_refuses_the_second_opener(quoting):
    grammar = compile_tag(TOOLS, parallel_tool_calls=False, quoting=quoting)
    for between in ("", "\n", " Then "):
        assert first_refusal(grammar, READ_A + between + READ_A) == (READ_A + between, "<tool_call>")


@pytest.mark.parametrize("choice", ["auto", "required"])
@pytest.mark.parametrize(
    ("start", "allowed", "blocked"),
    [
        (Start.REASONING, [f"Hm.</think>{READ_A}", f"</think>\n{READ_A}"], ["Hm.", READ_A]),
        (
            Start.UNDECIDED,
            [f"\n<think>Hm.</think>\n{READ_A}", f"\n{READ_A}"],
            ["\n<think>Hm.", f"<think>{READ_A}"],
        ),
        (Start.ANSWER, [READ_A], []),
        (Start.CONTINUATION, [READ_A], []),
    ],
)
def test_the_grammar_starts_where_the_prompt_ends(start, allowed, blocked, choice):
    grammar = compile_tag(TOOLS, prompt=start, tool_choice=choice)
    assert [text for text in allowed + blocked if allows(grammar, text)] == allowed


@pytest.mark.parametrize("quoting", Quoting)
@pytest.mark.parametrize("thought", ["", "a <", "</tool_cal", "<arg_", "</thin", "<|assist", "中"])
def test_a_thinking_budget_can_close_the_reasoning_at_any_step(quoting, thought):
    assert allows(compile_tag(TOOLS, prompt=Start.REASONING, quoting=quoting), f"{thought}</think>Hi.")


@pytest.mark.parametrize("quoting", Quoting)
@pytest.mark.parametrize("start", [Start.REASONING, Start.UNDECIDED])
def test_random_walks_from_the_first_token_meet_no_dead_end(quoting, start):
    rng, grammar = random.Random(0), compile_tag([*TOOLS, WIDE], prompt=start, quoting=quoting)
    assert sum(walk(grammar, rng) is not None for _ in range(60)) > 30


ITEMS = [{"prompt": "Tea?", "choices": ["yes", "no."], "tag": "a"}, {"tag": "", "prompt": "b", "choices": []}]
MIXED = {"n": [1, -2.5, True, None], "o": {"deep": {"er": ["x", {}, [], False]}, "k": "v"}}


@pytest.mark.parametrize(
    "options",
    [
        {"indent": 2},
        {"indent": 4},
        {"indent": "\t"},
        {"indent": 0},
        {"separators": (" , ", " : ")},
        {"separators": (",  ", ":  ")},
        {"separators": (",\r\n", ":\n ")},
    ],
    ids=str,
)
@pytest.mark.parametrize("padding", ["", " ", "\n"])
def test_json_may_be_indented_or_padded(options, padding):
    tools = [*TOOLS, tool("any", obj({"x": {"type": "object"}, "n": INTEGER}))]
    for grammar in (compile_tag(tools), compile_tag(list(map(strict, tools)), quoting=Quoting.ALL)):
        for name, key, value in [
            ("collect_preferences", "items", ITEMS),
            ("any", "x", MIXED),
            ("any", "n", 3),
        ]:
            text = call(name, {key: padding + json.dumps(value, **options) + padding})
            assert allows(grammar, text) and not faults_of_turn(text, tools)[1]
            assert calls_in(text, tools) == [(name, {key: value})]


@pytest.mark.parametrize(
    "before", ["", "[", "[{", '[{"tag":', '[{"tag": "a", "prompt": "b"', '[{"tag": "a",', "[]"]
)
def test_whitespace_in_json_is_bounded(before):
    opening = f"<tool_call>collect_preferences<arg_key>items</arg_key><arg_value>{before}"
    grammar = compile_tag(TOOLS)
    assert allows(grammar, opening + "\n" + " " * 40, stop=False)
    assert not allows(grammar, opening + " \n" * 70, stop=False)
