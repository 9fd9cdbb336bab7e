"""How a turn ends: cuts, stop strings, control tokens, and feeds after the last."""

import pytest

from glm_plugin import Repair, Start
from glm_plugin.parsing.controls import CONTROLS
from glm_plugin.parsing.events import ParserFinishedError
from glm_plugin.parsing.parser import Parser
from glm_plugin.parsing.reader import CallReader
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from tests.core.parsing import calls_of, parse_in_pieces, read
from tests.samples import TOOLS, call, obj, tool

READ_A = call("read", {"path": "a"})
A = ("read", {"path": "a"})
LAYOUTS = pytest.mark.parametrize("gap", ["", "\n"])


@LAYOUTS
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ping", {}),
        ("read", {"path": "a", "limit": 10}),
        ("read", {"path": "<tool_call>x</tool_call> and </tool_call>\n."}),
        ("read", {"path": f"{call('other', {'k': 'v'})}\n{READ_A}\n<arg_key>limit</arg_key> and so on"}),
        ("collect_preferences", {"items": ["a</arg_value></tool_call>", "b"]}),
    ],
)
def test_a_cut_call_is_unfinished_wherever_the_cut_falls_and_earlier_calls_stand(name, arguments, gap):
    text = call(name, arguments, gap)
    for length in range(len(text)):
        first, *rest = calls_of(parse_in_pieces(READ_A + text[:length], None, TOOLS, Start.ANSWER, cut=True))
        assert first == A and rest in ([], [(name, None)]), text[:length]
    assert calls_of(read(text, TOOLS, cut=True)) == [(name, arguments)]


@pytest.mark.parametrize("cut", [False, True])
def test_a_name_that_may_be_the_start_of_another_does_not_run(cut):
    tools = [tool("get", obj({})), tool("get_all", obj({}))]
    message = read("<tool_call>get", tools, cut=cut)
    assert (message.content, message.tool_calls) == ("<tool_call>get", [])
    assert calls_of(read("<tool_call>get_all", tools, cut=cut)) == [("get_all", None if cut else {})]


@pytest.mark.parametrize("text", ["<tool_call>pin", "<tool_call>read", "<tool_call>"])
def test_a_last_name_that_is_undeclared_or_needs_arguments_is_text(text):
    message = read(text, TOOLS)
    assert (message.content, message.tool_calls) == (text, [])


@pytest.mark.parametrize(("start", "before"), [(Start.REASONING, "Maybe "), (Start.ANSWER, "```\n")])
def test_a_cut_does_not_make_a_draft_or_an_example_run(start, before):
    assert calls_of(read(before + READ_A, TOOLS, start)) == [A]
    for stop in ("", "</tool_call>"):
        text = before + READ_A.removesuffix(stop)
        message = read(text, TOOLS, start, cut=True, stop_string=stop)
        assert (message.reasoning + message.content, message.tool_calls) == (text, [])


@pytest.mark.parametrize(
    ("gap", "stop"),
    [
        ("", "</tool_call>"),
        ("", "</tool_call>\n"),
        ("", "</arg_value></tool_call>"),
        ("\n", "</tool_call>"),
        ("\n", "\n</tool_call>"),
        ("\n", "</arg_value>\n</tool_call>"),
    ],
)
@pytest.mark.parametrize("path", ["a", '"</arg_key><arg_value>"'])
def test_a_stop_string_that_is_the_calls_closer_finishes_it(gap, stop, path):
    text = call("read", {"path": path}, gap).removesuffix(stop.rstrip())
    message = read("Hm.</think>" + text, TOOLS, Start.REASONING, cut=True, stop_string=stop)
    assert (message.content, calls_of(message), message.repairs) == ("", [("read", {"path": path})], [])


@pytest.mark.parametrize("stop", ["</tool_call>", "END"])
@pytest.mark.parametrize("value", ["a", "'<tool_call>f<arg_key>k</arg_key><arg_value>v</arg_value>"])
def test_a_stop_string_inside_a_value_leaves_the_call_unfinished_and_never_shows(stop, value):
    message = read(READ_A[: READ_A.index("a</")] + value, TOOLS, cut=True, stop_string=stop)
    [found] = message.tool_calls
    assert (message.content, found.finished, found.arguments) == ("", False, '{"path": "' + value)
    assert read("Calls end in ", TOOLS, cut=True, stop_string=stop).content == "Calls end in "


@pytest.mark.parametrize("tools", [[], TOOLS])
@pytest.mark.parametrize("control", CONTROLS)
def test_controls_are_dropped_from_reasoning_and_content_only_on_request(control, tools):
    text = f"{control}a[0]{control}<b</think>{control}c{control} [g{control}"
    dropped = read(text, tools, Start.REASONING, drops_controls=True)
    assert (dropped.reasoning, dropped.content) == ("a[0]<b", "c [g")
    kept = read(text, tools, Start.REASONING)
    assert f"{kept.reasoning}</think>{kept.content}" == text


def test_controls_stay_in_values():
    arguments = {"path": "[gMASK]<sop><|user|>"}
    message = read(f"<sop>{call('read', arguments)}\n<eop>", TOOLS, drops_controls=True)
    assert (message.content, calls_of(message)) == ("", [("read", arguments)])


@pytest.mark.parametrize("start", [Start.ANSWER, Start.REASONING])
@pytest.mark.parametrize("missing", ["", "</tool_call>", "</arg_value>"])
def test_a_stop_token_left_in_the_text_changes_nothing(missing, start):
    message = read(READ_A.replace(missing, "") + "<|observation|>", TOOLS, start, drops_controls=True)
    assert (message.reasoning, message.content, calls_of(message)) == ("", "", [A])


def test_only_the_first_call_runs_when_calls_are_not_parallel():
    message = read(READ_A + call("ping") + "Done.", TOOLS, parallel=False)
    assert (message.content, calls_of(message), message.repairs) == ("Done.", [A], [Repair.SURPLUS_CALL])


def test_an_answer_in_a_format_holds_no_calls():
    text = f'{{"text": "{READ_A}"}}'
    message = read(text, TOOLS, calls_come_first=True)
    assert (message.content, message.tool_calls) == (text, [])
    assert calls_of(read(f"\n{READ_A}x{READ_A}", TOOLS, calls_come_first=True)) == [A, A]


def test_the_reader_counts_calls_and_keeps_one_set_of_unfinished_ones():
    reader = CallReader(Toolset.from_definitions(TOOLS))
    unfinished = reader.unfinished
    reader.feed(READ_A + call("other") + READ_A.removesuffix("</tool_call>"), final=True, cut=True)
    assert (reader.calls, reader.unknown, unfinished) == (3, 1, {2})


@pytest.mark.parametrize("tools", [[], TOOLS])
@pytest.mark.parametrize("text", ["a", "a</think>b", "</think>" + READ_A[:50]])
def test_text_after_the_final_feed_raises_and_an_empty_feed_gives_nothing(text, tools):
    toolset = Toolset.from_definitions(tools)
    for stage in (
        Parser.create(toolset, Start.REASONING),
        ReasoningSplitter(Start.REASONING, toolset),
        CallReader(toolset),
    ):
        stage.feed(text)
        stage.feed("", final=True)
        assert not any(stage.feed("", final=True)) and not any(stage.feed(""))
        with pytest.raises(ParserFinishedError, match="final feed"):
            stage.feed("more")


def test_a_cut_just_after_another_opener_does_not_finish_an_unclosed_call():
    text = READ_A.removesuffix("</tool_call>") + "<tool_call>lim"
    assert calls_of(read(text, TOOLS, cut=True)) == [("read", None)]
