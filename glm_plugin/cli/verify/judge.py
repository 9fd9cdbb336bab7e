"""What is wrong with one reply."""

import json
import re
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from glm_plugin.cli.verify.client import Reply
from glm_plugin.cli.verify.probes import Probe
from glm_plugin.wire import CALL, MARKERS

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


@dataclass(frozen=True)
class Verdict:
    """`faults` says what a person needs to know; the other fields feed the rates."""

    faults: list[str]
    seconds: float
    may_call: bool
    failed_request: bool = False
    calls: int = 0
    valid_calls: int = 0
    leaked: bool = False
    ran_to_max_tokens: bool = False


def judge(probe: Probe, reply: Reply) -> Verdict:
    if reply.error:
        return Verdict([f"request failed: {reply.error}"], reply.seconds, probe.may_call, failed_request=True)
    calls = list(reply.calls.values())
    invalid = [fault for call in calls if (fault := _fault_in(call, probe))]
    prose = _CODE.sub("", reply.content)
    leaks = [f"{marker} leaked into the content" for marker in MARKERS if marker in prose][:1]
    if not calls and probe.min_calls and CALL in reply.reasoning:
        leaks.append("a call stayed in the reasoning")
    was_cut = reply.finish_reason == "length"
    faults = invalid + leaks + ["ran to max_tokens"] * was_cut
    if len(calls) < probe.min_calls:
        faults.append(f"{len(calls)} calls returned, {probe.min_calls} expected")
    elif not calls and not reply.content.strip() and not was_cut:
        faults.append("neither a call nor an answer returned")
    return Verdict(
        faults,
        reply.seconds,
        probe.may_call,
        False,
        len(calls),
        len(calls) - len(invalid),
        bool(leaks),
        was_cut,
    )


def _fault_in(call: dict[str, str], probe: Probe) -> str | None:
    functions = [tool.get("function") for tool in probe.request.get("tools") or () if isinstance(tool, dict)]
    function = next((f for f in functions if isinstance(f, dict) and f.get("name") == call["name"]), None)
    if function is None:
        return f"call of an undeclared tool {call['name'][:60]!r}"
    try:
        arguments = json.loads(call["arguments"])
    except (ValueError, RecursionError):
        return "arguments are not valid JSON"
    if fault := _schema_fault(function.get("parameters") or {"type": "object"}, arguments):
        return fault
    if probe.exact_argument and arguments[probe.exact_argument[0]].strip() != probe.exact_argument[1]:
        return f"{probe.exact_argument[0]!r} is not the text that was asked for"
    return None


def _schema_fault(schema: Any, arguments: Any) -> str | None:
    try:
        # With a registry of its own, the validator fetches no remote reference.
        validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        error = best_match(validator.iter_errors(arguments))
    except Exception as failure:  # A replayed schema can be broken in any way.
        return f"the tool's own schema cannot be checked ({type(failure).__name__})"
    return None if error is None else f"arguments break the schema: {error.message[:120]}"
