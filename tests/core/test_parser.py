"""Behaviour that the corpus leaves open or does not reach."""

import json
import sys
import tracemalloc
from itertools import pairwise

import pytest

import glm_plugin
from glm_plugin import CallDelta, Content, Reasoning, Repair, Start
from glm_plugin.parsing.prompt import start_of
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from tests.core.parsing import calls_of, parse_in_pieces, read
from tests.corpus import CASES, score
from tests.samples import INTEGER, PREFERENCES, TEXT, TOOLS, call, obj, tool

READ_A = call("read", {"path": "a"})
OPEN_READ = "<tool_call>read<arg_key>path</arg_key><arg_value>"


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_corpus(case):
    request = case["request"]
    if request.get("continue_final_message"):
        start = Start.CONTINUATION
    elif (
        request.get("chat_template_kwargs", {}).get("enable_thinking") is False and case["model"] != "glm-5.3"
    ):
        start = Start.ANSWER
    else:
        start = Start.UNDECIDED if case["model"] == "glm-4.6" else Start.REASONING
    message = read(
        case["output"],
        request.get("tools", []) if request.get("tool_choice") != "none" else [],
        start,
        cut=case["finish"] == "length",
    )
    finish = "tool_calls" if message.tool_calls and case["finish"] == "stop" else case["finish"]
    calls = [{"name": found.name, "arguments": found.arguments} for found in message.tool_calls]
    got = {
        "reasoning": message.reasoning,
        "content": message.content,
        "tool_calls": calls,
        "finish_reason": finish,
    }
    assert score.is_expected(case, got), got


@pytest.mark.parametrize(
    "draft",
    [
        OPEN_READ + "a and so on",
        OPEN_READ + "a</arg_value> would do",
        OPEN_READ + "a</arg_value>\nis enough",
        "<tool_call>read<arg_key>path and so on",
        "<tool_call>read<arg_key>path</arg_key> and so on",
        READ_A + READ_A,
    ],
)
@pytest.mark.parametrize("answer", ["The answer.", "The answer." + READ_A])
def test_a_draft_never_swallows_the_answer(draft, answer):
    message = read(f"Maybe {draft}</think>{answer}", TOOLS, Start.REASONING)
    assert (message.reasoning, message.content) == (f"Maybe {draft}", "The answer.")
    assert calls_of(message) == [("read", {"path": "a"})] * answer.endswith(READ_A)


@pytest.mark.parametrize(
    "text",
    [
        f"Write `{READ_A}` to read it.",
        f"Write ``{READ_A}``.",
        f"~~~xml\n{READ_A}\n~~~",
        f"````\n```\n{READ_A}\n```\n````",
        f"```\n{READ_A}\n{READ_A}\n```",
        f"```\n{OPEN_READ}...\n```\nAnd so on.",
        "Use <tool_call>read to read files, and </tool_call> to end.",
        "<tool_call> read<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
        "<tool_call>{function-name}<arg_key>{key}</arg_key></tool_call>",
    ],
)
@pytest.mark.parametrize("then", ["", "\n" + READ_A])
def test_an_example_is_text_and_a_call_after_it_still_runs(text, then):
    message = read(text + then, TOOLS)
    assert (message.content.strip(), calls_of(message)) == (text, [("read", {"path": "a"})] * bool(then))


def test_a_lone_backtick_on_an_earlier_line_quotes_nothing():
    assert calls_of(read(f"The ` key.\n{READ_A}Done.", TOOLS)) == [("read", {"path": "a"})]


@pytest.mark.parametrize(
    "text",
    [
        "a\n</arg_value>\nb",
        "<b></arg_value><i>",
        "x</arg_value>y",
        call("ping") + call("ping") + "\n",
        READ_A + "\n" + READ_A + " end",
        "<arg_key>limit</arg_key><arg_value>1</arg_value> is a pair",
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_properly_closed_value_keeps_markers_that_the_grammar_would_refuse(text, gap):
    assert calls_of(read(call("read", {"path": text}, gap), TOOLS)) == [("read", {"path": text})]


@pytest.mark.parametrize(
    ("text", "content", "arguments", "repair"),
    [
        (OPEN_READ + "a</tool_call>" + READ_A, "", [{"path": "a"}] * 2, Repair.MISSING_VALUE_CLOSER),
        (
            "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a\n</tool_call>",
            "",
            [{"path": "a"}],
            Repair.MISSING_VALUE_CLOSER,
        ),
        (OPEN_READ + "a</arg_value>\nDone.", "\nDone.", [{"path": "a"}], Repair.MISSING_CALL_CLOSER),
        (
            OPEN_READ + "a</arg_value>\nThen b." + READ_A,
            "\nThen b.",
            [{"path": "a"}] * 2,
            Repair.MISSING_CALL_CLOSER,
        ),
        (OPEN_READ + "a</arg_value><tool_call>", "", [{"path": "a"}], Repair.STRAY_TAG),
        ("<tool_call>ping", "", [{}], Repair.MISSING_CALL_CLOSER),
        ("<tool_call>ping<tool_call>ping</tool_call>", "", [{}, {}], Repair.MISSING_CALL_CLOSER),
        (
            "<tool_call>read<arg_key>limit</arg_key><arg_value>5</arg_value></arg_value></tool_call>",
            "",
            [{"limit": 5}],
            Repair.STRAY_TAG,
        ),
        (
            "<tool_call>read<arg_key>limit</arg_key><arg_value>5<arg_key>path</arg_key><arg_value>a</arg_value></tool_call>",
            "",
            [{"limit": 5, "path": "a"}],
            Repair.MISSING_VALUE_CLOSER,
        ),
        (
            "<tool_call>collect_preferences<arg_value>[]</arg_value></tool_call>",
            "",
            [{"items": []}],
            Repair.MISSING_KEY,
        ),
        (
            call("collect_preferences", {"items": '["a", "b]'}),
            "",
            [{"items": '["a", "b]'}],
            Repair.MISFIT_VALUE,
        ),
    ],
)
def test_repair(text, content, arguments, repair):
    message = read(text, TOOLS)
    assert (message.content, [found for _, found in calls_of(message)]) == (content, arguments)
    assert repair in message.repairs


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("<arg_key>", "<arg_value>"),
        ("<arg_key>", "<tool_call>"),
        ("<arg_key>", "</arg_key>"),
        ("<arg_key>", "</tool_call><arg_key>"),
        ("</arg_key>", "<arg_key>"),
        ("</arg_key>", "</arg_value>"),
        ("<arg_value>", "<arg_key>"),
        ("<arg_value>", "</arg_key>"),
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_one_tag_in_place_of_another_is_repaired(right, wrong, gap):
    message = read(call("read", {"path": "a", "limit": 1}, gap).replace(right, wrong, 1), TOOLS)
    assert (message.content, calls_of(message)) == (
        "",
        [("read", {"path": "a", "limit": 1})],
    ) and message.repairs


def test_a_call_cut_anywhere_in_a_required_value_is_never_finished():
    text = call("write", {"text": f'END = "</arg_value>"\n{READ_A} and more', "path": "a.py"})
    for length in range(text.rindex("</arg_value>") + len("</arg_value>")):
        assert not any(
            found.finished for found in glm_plugin.parse(text[:length], TOOLS, prompt=Start.ANSWER).tool_calls
        )


def test_a_union_is_typed_by_the_branch_that_earlier_keys_chose():
    branches = [
        obj({"op": {"const": op}, "value": kind}, ["op"]) for op, kind in [("type", TEXT), ("wait", INTEGER)]
    ]
    for op, value in [("type", "5"), ("wait", 5)]:
        arguments = {"op": op, "value": value}
        assert calls_of(read(call("act", arguments), [tool("act", {"oneOf": branches})])) == [
            ("act", arguments)
        ]


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "STRING"}, "5", "5"),
        ({"type": "int64"}, "5", 5),
        ({"type": "string", "nullable": True}, "null", None),
        ({"type": "string", "default": None}, "null", None),
        ({"type": "number"}, "1e999", "1e999"),
        ({"type": "integer"}, "9" * 5000, "9" * 5000),
        ({"type": "array"}, "(1, 'a')", [1, "a"]),
        ({"type": "array"}, "[" * 5000, "[" * 5000),
        ({"type": "object"}, "{1: 2}", "{1: 2}"),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, "[1]", "[1]"),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, '["1"]', ["1"]),
        ({"$ref": "#/$defs/N", "$defs": {"N": INTEGER}}, "5", 5),
        ({"enum": ["long " * 40, 1]}, "long " * 40, "long " * 40),
    ],
    ids=lambda value: str(value)[:30],
)
def test_typing(schema, text, value):
    assert calls_of(read(call("f", {"x": text}), [tool("f", obj({"x": schema}))])) == [("f", {"x": value})]


def test_pattern_properties_type_undeclared_keys():
    definition = tool("f", {"type": "object", "patternProperties": {"^n_": INTEGER, "^s_": TEXT}})
    assert calls_of(read(call("f", {"n_a": "1", "s_a": "1"}), [definition])) == [
        ("f", {"n_a": 1, "s_a": "1"})
    ]


def events_by_character(text):
    parser = glm_plugin.stream_parser(TOOLS)
    return [(at, event) for at, char in enumerate(text, 1) for event in parser.feed(char)]


def test_reasoning_and_content_are_never_delayed_and_the_name_comes_at_the_next_marker():
    events = events_by_character("ab</think>cd" + READ_A)
    assert events[:4] == [(1, Reasoning("a")), (2, Reasoning("b")), (11, Content("c")), (12, Content("d"))]
    assert events[4] == (len("ab</think>cd<tool_call>read<arg_key>"), CallDelta(0, "read", "{"))


@pytest.mark.parametrize(
    "long_call",
    [
        call("write", {"path": "a", "text": "<li>a line of a file</li>\n" * 200}),
        call("collect_preferences", {"items": [{"prompt": "a question", "tag": "t"}] * 200}),
        call("collect_preferences", {"items": [{"prompt": "one long string " * 400, "tag": "t"}]}),
    ],
    ids=["text", "json", "string in json"],
)
def test_a_long_value_is_sent_as_it_is_written(long_call):
    places = [at for at, _ in events_by_character("</think>" + long_call)]
    gaps = sorted(after - before for before, after in pairwise(places))
    assert gaps[-1] < 400 and 48 <= gaps[len(gaps) // 2] <= 80


@pytest.mark.parametrize(
    ("ending", "last"), [('"x", ]', "x"), ("True]", True), ('"open]', None), ('"a"] and more', None)]
)
def test_long_json_that_goes_wrong_after_it_was_sent_still_arrives_right(ending, last):
    text = "[" + '"an item", ' * 100 + ending
    [(_, arguments)] = calls_of(read(call("collect_preferences", {"items": text}), [PREFERENCES]))
    assert arguments == {"items": text if last is None else ["an item"] * 100 + [last]}


def test_keys_keep_the_models_order():
    assert (
        read(call("write", {"text": "b", "path": "a"}), TOOLS).tool_calls[0].arguments
        == '{"text": "b", "path": "a"}'
    )


@pytest.mark.parametrize(
    ("prompt", "start"),
    [
        ("<|user|>Hi<|assistant|><think>", Start.REASONING),
        ("<|user|>What is </think>?<|assistant|><think>So far", Start.REASONING),
        ("<|user|><think><|assistant|>\n", Start.UNDECIDED),
        ("<|user|>Hi<|assistant|></think>", Start.ANSWER),
        ("<|user|>Hi<|assistant|>\n<think></think>\n", Start.ANSWER),
        ("<|user|>Hi<|assistant|><think></think>Write <think>", Start.CONTINUATION),
        ("<role>ASSISTANT</role>\n<think>", Start.REASONING),
    ],
)
def test_the_prompt_decides_where_the_output_starts(prompt, start):
    assert start_of(prompt) is start


def steps_to_parse(text, streamed):
    """Function calls made, which unlike time is the same on every run."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1

    sys.setprofile(count)
    try:
        parse_in_pieces(text, range(0, len(text), 5) if streamed else (), TOOLS)
    finally:
        sys.setprofile(None)
    return steps


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("start", ["", "</think>", "</think>```", "</think>" + OPEN_READ])
@pytest.mark.parametrize(
    "unit",
    [
        "<",
        " ",
        "<tool_call>",
        "</arg_value>",
        "</tool_call>",
        READ_A,
        READ_A + "x",
        OPEN_READ + "`",
        OPEN_READ + "a</arg_value>x<tool_call>",
        OPEN_READ + "a</arg_value>x</tool_call>y",
        call("read", {"path": '"</arg_key><arg_value>"'}) + "y",
        "` <tool_call>ping</tool_call> ",
        '<tool_call>collect_preferences<arg_key>items</arg_key><arg_value>["',
    ],
)
def test_work_grows_linearly(unit, start, streamed):
    small, large = (steps_to_parse(start + unit * (size // len(unit)), streamed) for size in (2000, 8000))
    assert large < 5.5 * small


@pytest.mark.parametrize("start", ["", "</think>", "</think>" + OPEN_READ])
def test_a_stream_does_not_keep_what_it_has_sent(start):
    parser = glm_plugin.stream_parser(TOOLS)
    parser.feed(start)
    tracemalloc.start()
    for _ in range(20_000):
        parser.feed("a <b> `c`\n")
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 20_000


def test_arguments_are_not_ascii_escaped():
    assert (
        json.dumps({"path": "中"}, ensure_ascii=False)
        == read(call("read", {"path": "中"}), TOOLS).tool_calls[0].arguments
    )


def test_a_name_joined_to_its_key_is_split_only_if_there_is_one_way():
    text = "<tool_call>getall_ids</arg_key><arg_value>a</arg_value></tool_call>"
    get, get_all = tool("get", obj({"all_ids": TEXT})), tool("getall", obj({"_ids": TEXT}))
    assert calls_of(read(text, [get])) == [("get", {"all_ids": "a"})]
    assert read(text, [get, get_all]).content == text


def test_only_one_newline_after_the_reasoning_is_layout():
    assert read("Hm.</think>\n\n Ok", TOOLS, Start.REASONING).content == "\n Ok"


@pytest.mark.parametrize("text", ["\n<think>Hm.</think></think>\nOk", f"<think>{READ_A}\n</think>\n"])
def test_a_splitter_that_keeps_tags_loses_no_character(text):
    splitter = ReasoningSplitter(Start.UNDECIDED, Toolset.from_definitions(TOOLS), keeps_tags=True)
    assert "".join(splitter.feed(text, final=True)) == text


def test_the_splitter_tells_which_opener_ends_the_reasoning():
    splitter = ReasoningSplitter(Start.REASONING, Toolset.from_definitions(TOOLS))
    splitter.feed(f"A `<tool_call>` like {READ_A}{READ_A} will do.")
    assert (splitter.openers, splitter.may_end_in_calls) == (3, False)
    splitter.feed(READ_A, final=True)
    assert (splitter.openers, splitter.may_end_in_calls) == (3, True)
