"""What is wrong with one reply."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from glm_plugin.cli.common import excerpt, tools_of_request
from glm_plugin.cli.validation import faults_in_arguments
from glm_plugin.cli.verify.apis.base import Call, Reply
from glm_plugin.cli.verify.probes import Probe
from glm_plugin.wire import CALL, MARKERS

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_SHOWN_FAULT, _SHOWN_CALLS = 220, 8


class FailedReply(Reply):
    request: int | None
    """A replayed request's place in its file, from 1."""


@dataclass(frozen=True)
class Verdict:
    """`faults` and `failed_reply` are for a person; the other fields feed the rates."""

    faults: list[str]
    failed_reply: FailedReply | None
    seconds: float
    may_call: bool
    failed_request: bool
    calls: int
    valid_calls: int
    leaked: bool
    ran_to_max_tokens: bool


def judge(probe: Probe, reply: Reply, seconds: float, scrubbed: Callable[[str], str]) -> Verdict:
    invalid = [fault for call in reply.calls if (fault := _fault_in(call, probe))]
    leaks = _leaks(probe, reply)
    was_cut = reply.finish_reason in probe.api.cut_reasons
    if reply.error:
        faults = [f"request failed: {reply.error}"]
    else:
        faults = invalid + leaks + _shortfall(probe, reply, was_cut)
        if was_cut:
            faults.append("ran to max_tokens")
    return Verdict(
        faults=[excerpt(scrubbed(fault), _SHOWN_FAULT) for fault in faults],
        failed_reply=_for_showing(probe, reply, scrubbed) if faults else None,
        seconds=seconds,
        may_call=probe.expected.may_call,
        failed_request=bool(reply.error),
        calls=len(reply.calls),
        valid_calls=len(reply.calls) - len(invalid),
        leaked=bool(leaks),
        ran_to_max_tokens=was_cut,
    )


def _leaks(probe: Probe, reply: Reply) -> list[str]:
    prose = _CODE.sub("", reply.content)
    leaks = [f"{marker} leaked into the content" for marker in MARKERS if marker in prose][:1]
    if not reply.calls and probe.expected.min_calls and CALL in reply.reasoning:
        leaks.append("a call stayed in the reasoning")
    return leaks


def _shortfall(probe: Probe, reply: Reply, was_cut: bool) -> list[str]:
    expected, has_answer = probe.expected, bool(reply.content.strip())
    if len(reply.calls) < expected.min_calls:
        return [f"{len(reply.calls)} calls returned, {expected.min_calls} expected"]
    if was_cut:
        return []
    if not reply.calls and not has_answer:
        return ["neither a call nor an answer returned"]
    if expected.answer is not None and not has_answer:
        return ["a call returned instead of an answer"]
    if expected.answer and expected.answer not in reply.content:
        return [f"the answer lacks {expected.answer}, which the tool returned"]
    return []


def _fault_in(call: Call, probe: Probe) -> str | None:
    if call.arguments is None:
        return None
    tool = dict(_by_name(tools_of_request(probe.request))).get(call.name)
    if tool is None:
        return f"call of an undeclared tool {call.name!r}"
    if tool.get("type") == "custom" and "input_schema" not in tool:
        return None
    if faults := faults_in_arguments(call.arguments, tool.get("parameters") or tool.get("input_schema")):
        return faults[0]
    if probe.expected.exact_argument:
        key, text = probe.expected.exact_argument
        if json.loads(call.arguments)[key].strip() != text:
            return f"{key!r} is not the text that was asked for"
    return None


def _by_name(tools: list[Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A server may return a namespace's tool under its own name, or joined to the namespace's."""
    for tool in (tool for tool in tools if isinstance(tool, dict)):
        inner = tool.get("function") or tool.get("custom")
        flat = {**tool, **inner} if isinstance(inner, dict) else tool
        if isinstance(tool.get("tools"), list):
            for name, member in _by_name(tool["tools"]):
                yield from ((name, member), (f"{tool.get('name')}__{name}", member))
        elif isinstance(flat.get("name"), str):
            yield flat["name"], flat


def _for_showing(probe: Probe, reply: Reply, scrubbed: Callable[[str], str]) -> FailedReply:
    def shown(text: str) -> str:
        return excerpt(scrubbed(text))

    return FailedReply(
        request=probe.number,
        reasoning=shown(reply.reasoning),
        content=shown(reply.content),
        calls=[
            Call(name=shown(call.name), arguments=call.arguments and shown(call.arguments))
            for call in reply.calls[:_SHOWN_CALLS]
        ],
        finish_reason=reply.finish_reason and shown(reply.finish_reason),
        error=reply.error and shown(reply.error),
    )
