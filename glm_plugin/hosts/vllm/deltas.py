"""The parser's events as vLLM's deltas."""

from collections.abc import Iterable
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.renderers.chat_utils import make_tool_call_id

from glm_plugin.parsing.events import CallDelta, Content, Event


def delta_of(events: Iterable[Event], reasoning_field: str | None = "reasoning") -> Any:
    """None if there is nothing to send. Reasoning goes into `reasoning_field`, or nowhere."""
    fields: dict[str, Any] = {}
    for event in events:
        if isinstance(event, CallDelta):
            if event.arguments:
                fields.setdefault("tool_calls", []).append(_call_fields(event))
        elif event.text and (name := "content" if isinstance(event, Content) else reasoning_field):
            fields[name] = fields.get(name, "") + event.text
    return DeltaMessage(**fields) if fields else None


def _call_fields(event: CallDelta) -> dict[str, Any]:
    if event.name is None:
        return {"index": event.index, "function": {"arguments": event.arguments}}
    function = {"name": event.name, "arguments": event.arguments}
    return {"id": make_tool_call_id(), "type": "function", "index": event.index, "function": function}
