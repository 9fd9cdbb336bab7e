"""Markers that are data: in values, and in Markdown code."""

import pytest

from glm_plugin import Repair, Start
from tests.core.parsing import calls_of, read
from tests.samples import TEXT, TOOLS, call, obj, tool

EDIT = tool("edit", obj({"path": TEXT, "old": TEXT, "new": TEXT, "note": TEXT}, ["path", "old", "new"]))
ALL_TOOLS = [*TOOLS, EDIT]
READ_A = call("read", {"path": "a"})
A = ("read", {"path": "a"})
OPEN_READ = "<tool_call>read<arg_key>path</arg_key><arg_value>"
LAYOUTS = pytest.mark.parametrize("gap", ["", "\n"])
HALF_PAIRS = [
    "</arg_key><arg_value>",
    "</arg_key>\n<arg_value>",
    'begin = f"<arg_key>{key}</arg_key><arg_value>"\n',
    "<arg_key>undeclared</arg_key><arg_value>v",
    f'start = "{OPEN_READ}"',
    'f"<tool_call>{name}<arg_key>{key}</arg_key><arg_value>" + value',
    f"whole = '{call('f', {'k': 'v'})}'\nhalf = '</arg_key><arg_value>'",
    'END = "</arg_value>"\nHALF = "</arg_key><arg_value>"',
]


@LAYOUTS
@pytest.mark.parametrize("half", HALF_PAIRS)
@pytest.mark.parametrize("keys", [["path"], ["old"], ["note"], ["old", "new"], ["new", "note"]], ids="+".join)
@pytest.mark.parametrize(("after", "content", "calls"), [("", "", 0), ("Done.", "Done.", 0), (READ_A, "", 1)])
def test_a_value_with_half_a_pair_is_read_as_written(half, keys, after, content, calls, gap):
    arguments = {"path": "p", "old": "o", "new": "n", "note": "x"} | dict.fromkeys(keys, half)
    message = read(call("edit", arguments, gap) + (after and gap * calls + after), ALL_TOOLS)
    assert calls_of(message) == [("edit", arguments)] + [A] * calls
    assert (message.content, message.repairs) == (content, [])


def test_half_a_pair_after_a_key_that_is_already_written_is_data():
    arguments = {"limit": 1, "path": "a<arg_key>limit</arg_key><arg_value>2"}
    assert calls_of(read(call("read", arguments), TOOLS)) == [("read", arguments)]


@LAYOUTS
@pytest.mark.parametrize("second", [f"x = '{READ_A}'\n", 'END = "</arg_value>"', HALF_PAIRS[2]])
def test_half_a_pair_does_not_swallow_a_later_value_that_quotes_markers(second, gap):
    first, last = {"path": HALF_PAIRS[2]}, {"path": second}
    assert calls_of(read(call("read", first, gap) + gap + call("read", last, gap), TOOLS)) == [
        ("read", first),
        ("read", last),
    ]
    arguments = {"path": "p", "old": HALF_PAIRS[2], "new": second}
    assert calls_of(read(call("edit", arguments, gap), ALL_TOOLS)) == [("edit", arguments)]


@LAYOUTS
@pytest.mark.parametrize("value", ["a", "grep '<tool_call>' log", 'END = "</arg_value>"'])
@pytest.mark.parametrize("closer", ["", "</arg_key>", "<arg_value>"])
@pytest.mark.parametrize("rest", [{}, {"limit": 5}])
@pytest.mark.parametrize("calls_after", [0, 1])
def test_a_missing_or_swapped_value_closer_is_repaired(value, closer, rest, calls_after, gap):
    arguments = {"path": value, **rest}
    text = call("read", arguments, gap).replace(value + "</arg_value>", value + closer, 1)
    message = read(text + READ_A * calls_after, TOOLS)
    assert calls_of(message) == [("read", arguments)] + [A] * calls_after
    assert message.repairs == [Repair.MISSING_VALUE_CLOSER]


@pytest.mark.parametrize(
    ("rest", "arguments"),
    [
        (",<arg_key>limit</arg_key><arg_value>5</arg_value></tool_call>", {"path": "a", "limit": 5}),
        (" limit</arg_key><arg_value>5</arg_value></tool_call>", {"path": "a", "limit": 5}),
        ('"</tool_call>', {"path": "a"}),
    ],
)
def test_a_slip_after_a_closer_does_not_put_the_closer_in_the_value(rest, arguments):
    message = read(f"{OPEN_READ}a</arg_value>{rest}", TOOLS)
    assert (message.content, calls_of(message)) == ("", [("read", arguments)]) and message.repairs


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>write<arg_key>text</arg_key><arg_value>hi</tool_call>",
        f"{OPEN_READ}a{READ_A}",
        f"{OPEN_READ}EXAMPLE = '{READ_A}",
        f"{OPEN_READ}A call:\n{call('f', {'k': 'v'})}\nand so",
    ],
)
def test_a_turn_that_ends_inside_a_value_with_no_sure_reading_is_unfinished(text):
    assert [found.finished for found in read(text, TOOLS).tool_calls] == [False]


@LAYOUTS
@pytest.mark.parametrize(
    "value",
    [
        '<tool_call>{"name": "read"}</tool_call>\n<tool_call>{"name": "ping"}</tool_call>',
        "</tool_call>",
        "</tool_call>\n<tool_call>ping</tool_call>",
        "<tool_call>ping</tool_call><tool_call>read</tool_call>\n",
        "<tool_call>read",
        "<think></think><|assistant|><|system|>",
    ],
)
def test_call_tags_think_tags_and_roles_in_a_closed_value_are_data(value, gap):
    arguments = {"text": value, "path": value}
    message = read(call("write", arguments, gap) + READ_A, TOOLS)
    assert (calls_of(message), message.repairs) == ([("write", arguments), A], [])


def test_a_draft_does_not_take_the_answers_call_for_its_value():
    message = read(f"{OPEN_READ}a, no.</think>{call('other', {'k': 'v'})}", TOOLS, Start.REASONING)
    assert (message.reasoning, calls_of(message)) == (f"{OPEN_READ}a, no.", [("other", {"k": "v"})])


@LAYOUTS
@pytest.mark.parametrize(
    "text",
    [
        "1. Like this:\n   ```xml\n   {}\n   ```",
        "> ~~~\n> {}\n> ~~~",
        "```\n{}\n`````",
        "````\n{}\n```\n````",
        "```\n{}\n~~~\n\nmore\n\n{}\n``` That is all.",
        "```\r\n{}\r\n```",
        "```xml\n{}```",
        "```{}```",
        "Here: ```\n{}\n```",
        "Use ``` for code:\n```\n{}\n```",
        "Write `\n{}\n` to read.",
        "Write `say {} twice` or `x`.",
        "The ` key.\nWrite `{}` to read.",
        "用`{}`读取",
    ],
)
@pytest.mark.parametrize("calls_after", [0, 1])
def test_a_call_in_code_that_closes_is_an_example(text, calls_after, gap):
    text = text.replace("{}", call("read", {"path": "`"}, gap))
    message = read(text + READ_A * calls_after, TOOLS)
    assert (message.content, calls_of(message)) == (text, [A] * calls_after)


@LAYOUTS
@pytest.mark.parametrize(
    "text",
    [
        "Press the ` key.{}Done.",
        "Press the ` key.{}Then run `ls`.",
        "Press the ` key.{}Done.\n\nThe ` key again.",
        "Press the ` key.\n\n{}Or the ` key.",
        "Press the ` key.{}And {}",
        "好的~~~\n{}\n稍等~~~",
        "Use ``` for code.\n{}\nSo:\n```\nx\n```",
        "```py\nx = 1\n{}Done.",
        "```py\nx = 1\n{}And {}",
        "````\n{}Done.\n```",
        "~~~\n{}Done.\n```",
        "```\nx\n```{}Done.\n```\ny\n```",
        "```x``` is code.{}Done.\n```\ny\n```",
    ],
)
def test_a_call_in_code_that_never_closes_runs(text, gap):
    arguments = {"path": "`a\n```\nb"}
    message = read(text.replace("{}", call("read", arguments, gap)), TOOLS)
    assert calls_of(message) == [("read", arguments)] * text.count("{}")
    assert message.content == text.replace("{}", "")


def test_half_a_pair_ends_before_an_undeclared_key_if_the_tool_takes_any():
    arguments = {"a": HALF_PAIRS[2], "b": "x"}
    tools = [tool("f", obj({}, additionalProperties=TEXT))]
    assert calls_of(read(call("f", arguments), tools)) == [("f", arguments)]
