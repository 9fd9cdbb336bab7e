"""The conformance cases, through each API."""

from functools import partial
from operator import itemgetter

import pytest

from tests.corpus import CASES, SLIPS, score, score_slips
from tests.hosts.clients import ask

each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


def server_for(case, servers):
    return servers[case["model"].removeprefix("glm-")]


@each_case
def test_chat(case, servers):
    assert score.check(case, server_for(case, servers).url, "glm") == {}


def problem_with(case, servers):
    return score_slips.check(case, partial(score_slips.play_on_server, server_for(case, servers).url))


@pytest.mark.parametrize("case", [case for case in SLIPS if "slip" in case], ids=itemgetter("id"))
def test_slips(case, servers):
    assert problem_with(case, servers) is None


@pytest.mark.parametrize("case", [case for case in SLIPS if "slip" not in case], ids=itemgetter("id"))
def test_right_outputs(case, servers):
    assert problem_with(case, servers) is None


def translated(request, api):
    """The chat request's fields as `api` spells them."""
    fields = {key: value for key, value in request.items() if key == "chat_template_kwargs"}
    choice, effort = request.get("tool_choice"), request.get("reasoning_effort")
    name = choice["function"]["name"] if isinstance(choice, dict) else None
    if api == "responses":
        fields |= {"tool_choice": {"type": "function", "name": name} if name else choice} if choice else {}
        fields |= {"reasoning": {"effort": effort}} if effort else {}
        fields |= {"text": {"format": request["response_format"]}} if "response_format" in request else {}
        return fields
    if choice:
        fields["tool_choice"] = (
            {"type": "tool", "name": name} if name else {"type": choice.replace("required", "any")}
        )
    if effort == "none" or fields.pop("chat_template_kwargs", {}).get("enable_thinking") is False:
        fields["thinking"] = {"type": "disabled"}
    elif effort:
        fields["output_config"] = {"effort": effort}
    return fields


@each_case
@pytest.mark.parametrize("api", ["responses", "messages"])
def test_other_apis(case, api, servers):
    request = case["request"]
    if request.get("continue_final_message"):
        pytest.skip("only chat has continue_final_message")
    for stream, chunk in score.PLAYS.values():
        reply = ask(
            server_for(case, servers),
            case["output"],
            request.get("tools", ()),
            api,
            stream,
            history=request.get("messages", ()),
            script={"chunk": chunk, "finish": case["finish"]},
            **translated(request, api),
        )
        got = {
            "reasoning": reply.reasoning,
            "content": reply.content,
            "tool_calls": [{"name": name, "arguments": arguments} for name, arguments in reply.raw_calls],
            "finish_reason": reply.finish,
        }
        if api == "messages" and not stream and reply.finish == "length" and case["finish"] == "stop":
            # The unfinished call was left out and reported as a cut, which is the policy's third way.
            got["finish_reason"] = "stop"
        assert score.is_expected(case, got), (stream, chunk, got)
