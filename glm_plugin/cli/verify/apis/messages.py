"""Anthropic's Messages."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from glm_plugin.cli.verify.apis.base import CALL_ID, Api, ApiName, Conversation, Reply, Request, StreamedReply

_OWN_FIELDS = ("system", "stop_sequences", "output_config")
_OWN_CHOICES = ("auto", "any", "tool", "none")
_OWN_BLOCKS = ("tool_use", "tool_result", "redacted_thinking", "document")


class Messages(Api):
    name = ApiName.MESSAGES
    path = "messages"
    limit_fields = ("max_tokens",)
    cut_reasons = ("max_tokens", "model_context_window_exceeded")

    def headers(self, api_key: str) -> Mapping[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": api_key} if api_key else {})}

    def takes(self, request: Request) -> bool:
        return isinstance(request.get("messages"), list)

    def request(self, conversation: Conversation) -> Request:
        tool = dict(conversation.tool)
        tool["input_schema"] = tool.pop("parameters")
        messages: list[Any] = [{"role": "user", "content": conversation.question}]
        if earlier := conversation.earlier:
            thinking = {"type": "thinking", "thinking": earlier.reasoning, "signature": ""}
            call = {"type": "tool_use", "id": CALL_ID, "name": tool["name"], "input": earlier.arguments}
            result = {"type": "tool_result", "tool_use_id": CALL_ID, "content": earlier.result}
            messages += [
                {"role": "assistant", "content": [thinking, call]},
                {"role": "user", "content": [result]},
            ]
        return {"messages": messages, "tools": [tool]}

    def read(self, body: Any) -> Reply:
        reply = StreamedReply()
        for index, block in enumerate(body["content"]):
            _add_text(reply, block)
            if block["type"] == "tool_use":
                reply.add_to_call(index, block["name"], json.dumps(block["input"], ensure_ascii=False))
        reply.finish_reason = body.get("stop_reason")
        return reply.whole()

    def read_stream(self, events: Iterable[Any]) -> Reply:
        reply = StreamedReply()
        # A call's block opens with an input, usually {}, which stands unless deltas replace it.
        opening_inputs = {}
        for event in events:
            part = event.get("content_block") or event.get("delta") or {}
            _add_text(reply, part)
            if part.get("type") == "tool_use":
                reply.add_to_call(event["index"], part["name"], None)
                opening_inputs[event["index"]] = part.get("input") or {}
            elif part.get("partial_json"):
                reply.add_to_call(event["index"], None, part["partial_json"])
                opening_inputs.pop(event["index"], None)
            reply.finish_reason = part.get("stop_reason") or reply.finish_reason
        for index, arguments in opening_inputs.items():
            reply.add_to_call(index, None, json.dumps(arguments, ensure_ascii=False))
        return reply.whole()


def _add_text(reply: StreamedReply, part: Any) -> None:
    reply.reasoning.write(part.get("thinking") or "")
    reply.content.write(part.get("text") or "")


def has_fields_of_messages(request: Request) -> bool:
    """Whether a request with `messages` holds something that Chat Completions does not have."""
    choice = request.get("tool_choice")
    blocks = [
        block for message in _objects(request["messages"]) for block in _objects(message.get("content"))
    ]
    if any("function" in tool for tool in _objects(request.get("tools"))):
        return False
    return (
        any(request.get(field) for field in _OWN_FIELDS)
        or any("input_schema" in tool for tool in _objects(request.get("tools")))
        or (isinstance(choice, dict) and choice.get("type") in _OWN_CHOICES)
        or any(
            block.get("type") in _OWN_BLOCKS or "source" in block or "signature" in block for block in blocks
        )
    )


def _objects(values: object) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []
