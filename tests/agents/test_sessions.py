"""What a real client does with the model's turns, and what it shows the model next."""

import json
from itertools import pairwise

import pytest

from glm_plugin.conversation import quoting_of
from glm_plugin.wire import Quoting
from tests.agents.mcp_server import receipt
from tests.agents.programs import ClaudeCodeWithoutSearch, Codex, Opencode
from tests.agents.session import (
    ANSWERS,
    BEFORE_SEARCH,
    FILE_NAME,
    FILE_TEXT,
    LATER_ORDER,
    PARALLEL_ORDERS,
    drive,
)
from tests.rig.data import HAS_DATA
from tests.samples import call


def every_turn(session):
    """Without this, a check of each turn would pass for a session that stopped early."""
    assert [turn.output for turn in session.turns if turn.seen] == session.outputs, session.runs[0].stderr
    return session.turns


def turn_that_wrote(session, text):
    return next(turn for turn in every_turn(session) if text in turn.output)


def assert_extends(earlier, later):
    """The host's prefix cache can then reuse all of the earlier prompt, and the output too."""
    prefix = earlier.seen["prompt"] + earlier.output
    assert later.seen["prompt"][: len(prefix)] == prefix


def test_every_request_is_served(session):
    assert [(e.path, e.status, e.response) for e in session.exchanges if e.status != 200] == []
    assert len(session.turns) == len(session.outputs)


def test_the_user_gets_each_answer(session):
    for run, answer in zip(session.runs, ANSWERS, strict=True):
        assert run.returncode == 0, run.stderr
        assert run.stdout.splitlines()[-1] == answer


def test_the_mask_allows_every_turn(session):
    assert [(t.output, t.seen["grammar"]) for t in every_turn(session) if not t.mask_allowed] == []


def test_the_file_is_written_exactly(session):
    assert (session.client.project / FILE_NAME).read_bytes() == FILE_TEXT.encode()


def test_the_broken_tool_is_sent_and_shown_beside_the_working_one(session):
    turn = turn_that_wrote(session, "Both orders")
    assert "#/$defs/Missing" in json.dumps(turn.request)
    for name in ("search", "reserve"):
        assert f'"name": "{session.client.mcp_prefix}{name}"' in turn.seen["prompt"]


def test_the_working_tool_is_shown_required_first(session):
    prompt = turn_that_wrote(session, "Both orders").seen["prompt"]
    assert prompt.index('"article": {') < prompt.index('"addons": {')


def test_parallel_calls_reach_the_mcp_server_with_their_types(session):
    *parallel, later = session.mcp_calls
    # A client may run the parallel calls in either order.
    parallel.sort(key=lambda call: call[1]["count"])
    assert [*parallel, later] == [["reserve", order] for order in [*PARALLEL_ORDERS, LATER_ORDER]]


def test_results_reach_the_model_in_the_order_of_the_calls(session):
    prompt = turn_that_wrote(session, ANSWERS[1]).seen["prompt"]
    places = [prompt.index(receipt(order)) for order in [*PARALLEL_ORDERS, LATER_ORDER]]
    assert places == sorted(places)


def test_after_a_call_the_prompt_extends_the_last_one(session, glm):
    # GLM-4.7's template and the stand-in defer no tools, so a found one joins the list at the prompt's top.
    defers_tools = glm == "5.3" and HAS_DATA
    for earlier, later in pairwise(every_turn(session)):
        list_grew = BEFORE_SEARCH in earlier.output and not defers_tools
        if ANSWERS[0] not in earlier.output and not list_grew:
            assert_extends(earlier, later)


def test_after_a_user_turn_the_prompt_extends_the_last_one_with_its_reasoning(session, glm, request):
    earlier, later = turn_that_wrote(session, ANSWERS[0]), turn_that_wrote(session, "One more order")
    if glm == "4.7" and not session.client.asks_to_keep_reasoning:
        request.applymarker(pytest.mark.xfail(reason="the client cannot ask to keep reasoning", strict=True))
    assert_extends(earlier, later)


def test_the_clients_own_text_does_not_loosen_the_grammar(session):
    for turn in every_turn(session):
        assert quoting_of(turn.request.get("messages") or turn.request["input"]) is Quoting.NONE


@pytest.mark.parametrize("kind", [Codex, ClaudeCodeWithoutSearch, Opencode])
def test_a_call_cut_between_arguments_is_not_run_and_the_session_goes_on(kind, server, tmp_path):
    client = kind(tmp_path)
    reserve = client.mcp_prefix + "reserve"
    cut = "An order.</think>" + call(reserve, PARALLEL_ORDERS[1]).removesuffix("</tool_call>")
    outputs = [cut, "Once more.</think>" + call(reserve, LATER_ORDER), "Done.</think>" + ANSWERS[1]]
    session = drive(client, server, outputs, cut=[cut])
    every_turn(session)
    assert session.mcp_calls == [["reserve", LATER_ORDER]]
    assert session.runs[-1].returncode == 0, session.runs[-1].stderr
