"""Putting the tag into a request's sampling parameters."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sglang.srt.runtime_context import get_serving
from xgrammar import Grammar

from glm_plugin.hosts.exchange import exchange_of
from glm_plugin.hosts.policy import GrammarPolicy
from glm_plugin.hosts.reporting import report_tag
from glm_plugin.hosts.sglang import seams
from glm_plugin.vocabulary import Vocabulary

_FORMATS = ("json_schema", "regex", "ebnf", "structural_tag")


@dataclass(frozen=True)
class TagSetter:
    policy: GrammarPolicy
    vocabulary: Vocabulary
    covers_reasoning: bool
    """False beside another family's reasoning parser, which decides by itself when the grammar starts."""

    def to_sampling_params(
        self, original: Callable[..., dict[str, Any]], request: Any, *args: Any, **kwargs: Any
    ) -> Any:
        exchange = exchange_of(request)
        if exchange is None or not exchange.turn.tools.names:
            return original(request, *args, **kwargs)
        params = original(request, *args, **{**kwargs, "tool_call_constraint": None})
        # Only now have the request's several ways to ask for a format become one. A client's own
        # structural tag does not count for the parser, since it may allow calls after text.
        has_format = any(params.get(name) for name in ("json_schema", "regex", "ebnf"))
        turn = exchange.turn = replace(exchange.turn, has_format=has_format)
        if not self.policy.wants_tag(turn):
            return params
        # A forced call leaves no answer for a format to apply to.
        answer_format = None if turn.choice.required else _answer_format(params)
        if answer_format is not None:
            if turn.choice.allowed == ():
                return params
            turn = replace(turn, has_format=True)
        tag = turn.tag(self.vocabulary, self.covers_reasoning)
        report_tag(seams.HOST.logger, tag)
        params = {**params, **dict.fromkeys(_FORMATS), "structural_tag": tag.as_json(answer_format)}
        seams.FROM_FIRST_TOKEN.resolve()(params, self.covers_reasoning)
        return params


def _answer_format(params: dict[str, Any]) -> dict[str, Any] | None:
    """The client's constraint on the answer, as an element of a structural tag."""
    if params.get("json_schema"):
        return _json_format(params["json_schema"])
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


def _json_format(source: str) -> dict[str, Any]:
    """With the check and the whitespace settings that sglang applies to a schema only outside a tag."""
    schema, flags = json.loads(source), get_serving()
    seams.FORMAT_CHECK.resolve()(schema)
    if not flags.constrained_json_disable_any_whitespace:
        limit = flags.constrained_json_max_whitespace_cnt
        return {"type": "json_schema", "json_schema": schema, "max_whitespace_cnt": limit}
    # A tag's schema element has no such setting.
    try:
        return {"type": "grammar", "grammar": str(Grammar.from_json_schema(source, any_whitespace=False))}
    except RuntimeError as error:
        raise ValueError(f"the response format cannot be compiled: {error}") from None
