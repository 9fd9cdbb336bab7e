"""Putting the tag into a request's sampling parameters."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from glm_plugin.hosts.policy import counted_tag
from glm_plugin.hosts.sglang.turn import turn_of

_FORMATS = ("json_schema", "regex", "ebnf", "structural_tag")


def to_sampling_params(
    original: Callable[..., dict[str, Any]], request: Any, *args: Any, **kwargs: Any
) -> Any:
    turn = turn_of(request)
    if turn is None or not turn.tools.names:
        return original(request, *args, **kwargs)
    params = original(request, *args, **{**kwargs, "tool_call_constraint": None})
    if not turn.policy.wants_tag(turn.tools, turn.choice):
        return params
    answer = _answer_format(params)
    # A forced call leaves no answer for a format to apply to.
    turn.has_format = answer is not None and not turn.choice.required
    if turn.has_format and turn.choice.allowed is not None and not turn.choice.allowed:
        return params
    choice = replace(turn.choice, required=True) if turn.has_format else turn.choice
    tag = counted_tag(turn.tools, choice, turn.vocabulary).as_dict()
    if turn.has_format:
        tag["format"] = {"type": "or", "elements": [tag["format"], answer]}
    return {**params, **dict.fromkeys(_FORMATS), "structural_tag": json.dumps(tag)}


def _answer_format(params: dict[str, Any]) -> dict[str, Any] | None:
    """The client's constraint on the answer, as an element of a structural tag."""
    if params.get("json_schema"):
        return {"type": "json_schema", "json_schema": json.loads(params["json_schema"])}
    if params.get("regex"):
        return {"type": "regex", "pattern": params["regex"]}
    if params.get("ebnf"):
        return {"type": "grammar", "grammar": params["ebnf"]}
    if not params.get("structural_tag"):
        return None
    tag = json.loads(params["structural_tag"])
    if "format" in tag:
        return dict(tag["format"])
    tags = [
        {
            "type": "tag",
            "begin": s["begin"],
            "content": {"type": "json_schema", "json_schema": s["schema"] or {}},
            "end": s["end"],
        }
        for s in tag["structures"]
    ]
    return {"type": "triggered_tags", "triggers": tag["triggers"], "tags": tags}
