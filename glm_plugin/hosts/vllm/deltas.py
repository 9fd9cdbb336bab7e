"""The parser's events as vLLM's deltas."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel
from vllm.entrypoints.generate.base.protocol import DeltaFunctionCall, DeltaMessage, DeltaToolCall
from vllm.renderers.chat_utils import make_tool_call_id

from glm_plugin.parsing.events import CallDelta, Content, Event


def _constructor(model: Any, **example: object) -> Callable[[dict[str, Any]], Any]:
    """Builds `model` without validation, which would cost more than parsing the token does.

    It sets the state that pydantic pickles; `model_construct` is slower than validating.
    """
    defaults = {name: field.default for name, field in model.model_fields.items()}
    is_open = model.model_config.get("extra") == "allow"
    new = object.__new__
    set_values, set_names, set_extra, set_private = (
        vars(BaseModel)[slot].__set__
        for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
    )
    has_calls = "tool_calls" in defaults

    def construct(fields: dict[str, Any]) -> Any:
        instance = new(model)
        values = defaults.copy()
        if has_calls:
            values["tool_calls"] = []
        values.update(fields)
        set_values(instance, values)
        set_names(instance, set(fields))
        set_extra(instance, {} if is_open else None)
        set_private(instance, None)
        return instance

    is_faithful = construct(example).__getstate__() == model(**example).__getstate__()
    return construct if is_faithful else model.model_validate


_message = _constructor(DeltaMessage, content="")
_call = _constructor(DeltaToolCall, index=0)
_function = _constructor(DeltaFunctionCall, arguments="")


def delta_of(events: Iterable[Event], reasoning_field: str | None = "reasoning") -> Any:
    """None if there is nothing to send. Reasoning goes into `reasoning_field`, or nowhere."""
    fields: dict[str, Any] = {}
    for event in events:
        if isinstance(event, CallDelta):
            if event.arguments:
                fields.setdefault("tool_calls", []).append(_call_delta(event))
        elif event.text and (name := "content" if isinstance(event, Content) else reasoning_field):
            fields[name] = fields[name] + event.text if name in fields else event.text
    return _message(fields) if fields else None


def _call_delta(event: CallDelta) -> Any:
    if event.name is None:
        return _call({"index": event.index, "function": _function({"arguments": event.arguments})})
    function = _function({"name": event.name, "arguments": event.arguments})
    return _call({"id": make_tool_call_id(), "type": "function", "index": event.index, "function": function})
