"""From a finished response to its log line, its capture and `parse`."""

import dataclasses
import json
import logging
from pathlib import Path

import pytest

from glm_plugin.capture import Capture
from glm_plugin.grammar.choice import Choice
from glm_plugin.hosts import reporting, throttle
from glm_plugin.hosts.capture_folder import capture_path
from glm_plugin.hosts.reporting import NATURAL_END, Ending, Response, report_response, report_tag
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from glm_plugin.wire import Quoting, Start
from tests.core.test_cli import run
from tests.samples import READ, TEXT, TOOLS, call, obj, tool

LOGGER = logging.getLogger("test")
TURN = Turn(Toolset.from_definitions(TOOLS))
SLIP = "Private.</think>" + call("read", {"path": "private.txt"}).replace("<arg_key>", "")
VERSION_1 = Path(__file__).with_name("capture_version_1.json")


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.delenv("GLM_PLUGIN_CAPTURE", raising=False)
    for cached in (capture_path, reporting._reporter):
        cached.cache_clear()
    yield
    for cached in (capture_path, reporting._reporter):
        cached.cache_clear()


@pytest.fixture
def captures(tmp_path, monkeypatch):
    """A function that waits for the captures and lists them."""
    monkeypatch.setenv("GLM_PLUGIN_CAPTURE", str(tmp_path / "captures"))

    def written():
        reporting._reporter(LOGGER).folder.close()
        return sorted(tmp_path.glob("captures/*"))

    return written


def respond(text, turn=TURN, ending=NATURAL_END, request_id="id-1"):
    response = Response(turn)
    response.output.extend(text)
    message = response.parser.parse(text, *ending)
    report_response(LOGGER, request_id, response, ending)
    return response, message


@pytest.mark.parametrize(
    ("text", "ending", "line"),
    [
        (SLIP + SLIP[16:], NATURAL_END, "missing_key_opener"),
        ("</think>" + call("private", {"a": "b"}), NATURAL_END, "unknown_tool"),
        (
            "</think>" + call("read", {"path": "private"})[:-26],
            Ending(True),
            "unfinished_call; the output was cut",
        ),
    ],
)
def test_a_fault_is_one_line_without_the_users_text(caplog, text, ending, line):
    response, _ = respond(text, ending=ending)
    assert caplog.messages == [f"glm-plugin: request 'id-1': {line}"]
    assert not response.output and reporting._reporter(LOGGER).folder is None


def test_a_sound_response_is_neither_logged_nor_captured(caplog, captures):
    respond("Hm.</think>" + call("read", {"path": "a"}))
    assert (caplog.messages, captures()) == ([], [])


def test_a_clients_request_id_shapes_neither_the_log_nor_a_files_name(caplog, captures):
    request_id = "../x\nERROR %s \ud800" + "y" * 1000
    respond(SLIP, request_id=request_id)
    ((line,), (file,)) = caplog.messages, captures()
    assert line.isprintable() and "y" * 100 not in line and line.endswith(f"captured in {file}")
    assert "x" not in file.name and Capture.read(json.loads(file.read_bytes())).request_id == request_id


def test_every_fault_is_captured_even_where_its_line_is_dropped(caplog, captures, monkeypatch):
    monkeypatch.setattr(throttle, "LINES_PER_SECOND", 0)
    for _ in range(50):
        respond(SLIP)
    assert (len(caplog.messages), len(captures())) == (throttle.BURST, 50)


def test_a_capture_holds_every_fact_of_the_turn(captures):
    tools = Toolset([("read", READ["function"]["parameters"], True), ("read", None, False)], all_strict=True)
    turn = Turn(tools, Choice(True, ("read",), False), Start.UNDECIDED, Quoting.ALL, True, False, True)
    assert all(getattr(turn, f.name) != getattr(Turn(), f.name) for f in dataclasses.fields(Turn))
    respond(call("x"), turn)
    replayed = Capture.read(json.loads(captures()[0].read_bytes())).turn()
    assert (list(replayed.tools), replayed.tools.all_strict) == (list(tools), True)
    assert dataclasses.replace(replayed, tools=tools) == turn


@pytest.mark.parametrize(
    ("text", "turn", "ending"),
    [
        (SLIP.replace("txt", "\u4e2d\r\n\ud800"), TURN, NATURAL_END),
        (SLIP.removesuffix("</tool_call>"), TURN, Ending(True)),
        (SLIP.removesuffix("</tool_call>"), TURN, Ending(True, "</tool_call>")),
        (
            SLIP[16:] * 2,
            dataclasses.replace(TURN, start=Start.ANSWER, choice=Choice(parallel=False)),
            NATURAL_END,
        ),
    ],
)
def test_parse_reads_a_capture_as_the_server_read_the_output(captures, text, turn, ending):
    _, message = respond(text, turn, ending)
    result = run("parse", captures()[0], "--no-grammar")
    parsed = json.loads(result.stdout)
    assert (parsed["reasoning"], parsed["content"], parsed["repairs"]) == (
        message.reasoning,
        message.content,
        message.repairs,
    )
    assert [(*c["function"].values(), c["finished"]) for c in parsed["tool_calls"]] == list(
        map(dataclasses.astuple, message.tool_calls)
    )
    assert "Note" not in result.output


def test_a_capture_of_version_1_still_opens():
    """A real server wrote the file. Never edit it: users hold others like it."""
    parsed = json.loads(run("parse", VERSION_1, "--no-grammar").stdout)
    assert (parsed["reasoning"], parsed["repairs"]) == ("I will read it.", ["missing_key_opener"])
    assert parsed["tool_calls"] == [
        {
            "type": "function",
            "function": {"name": "read", "arguments": '{"limit": 5}'},
            "finished": True,
            "faults": ["arguments break the schema at $: 'path' is a required property"],
        }
    ]
    as_tools = run(
        "parse", "--tools", VERSION_1, "--no-grammar", "--start", "answer", input=call("read", {"path": 1})
    )
    assert json.loads(as_tools.stdout)["tool_calls"][0]["function"]["arguments"] == '{"path": "1"}'


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        ({"version": 2}, 2, "has the version 2"),
        ({"format": None}, 2, "not a capture"),
        ({"start": "middle"}, 2, "start: Input should be"),
        ({"tools": [{"name": 5}]}, 2, "tools.0.name"),
        ({"a_later_field": 1}, 0, "missing_key_opener"),
        ({"faults": {"repairs": ["retired"], "unfinished_calls": 0, "unknown_tools": 0}}, 0, "met retired"),
    ],
)
def test_parse_says_what_is_odd_about_a_capture(tmp_path, change, status, says):
    (tmp_path / "capture").write_text(json.dumps({**json.loads(VERSION_1.read_bytes()), **change}))
    result = run("parse", tmp_path / "capture", "--no-grammar")
    assert result.exit_code == status and says in result.output


def relaxed_tag(*names):
    schema = obj({"a": {**TEXT, "not": {"const": "x"}}, "b": {**TEXT, "not": {"const": "y"}}})
    return Turn(Toolset.from_definitions([READ, *(tool(name, schema) for name in names)])).tag(None)


def test_a_relaxed_keyword_is_logged_once_for_each_tool(caplog):
    for names in (["find"], ["find"], ["find", "a\nb" + "c" * 400]):
        report_tag(LOGGER, relaxed_tag(*names))
    first, second = caplog.messages
    assert "tool 'find': 'not' at" in first and "properties/a" in first
    assert r"tool 'a\nbccc" in second and "c" * 100 not in second


def test_a_relaxed_keyword_whose_line_was_dropped_is_logged_later(caplog, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(throttle.time, "monotonic", lambda: clock[0])
    tag = relaxed_tag(*(f"tool{number}" for number in range(30)))
    for _ in range(3):
        report_tag(LOGGER, tag)
        clock[0] += 60
    assert len(set(caplog.messages)) == len(caplog.messages) == 30
