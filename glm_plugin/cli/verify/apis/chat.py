"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterable
from typing import Any

from glm_plugin.cli.verify.apis.base import CALL_ID, Api, ApiName, Conversation, Reply, Request, StreamedReply
from glm_plugin.cli.verify.apis.messages import has_fields_of_messages


class Chat(Api):
    name = ApiName.CHAT
    path = "chat/completions"
    limit_fields = ("max_tokens", "max_completion_tokens")
    cut_reasons = ("length",)

    def takes(self, request: Request) -> bool:
        return isinstance(request.get("messages"), list) and not has_fields_of_messages(request)

    def request(self, conversation: Conversation) -> Request:
        messages: list[Any] = [{"role": "user", "content": conversation.question}]
        if earlier := conversation.earlier:
            function = {"name": conversation.tool["name"], "arguments": json.dumps(earlier.arguments)}
            messages += [
                {
                    "role": "assistant",
                    "content": "",
                    # Servers differ in which of the two names they read.
                    "reasoning": earlier.reasoning,
                    "reasoning_content": earlier.reasoning,
                    "tool_calls": [{"id": CALL_ID, "type": "function", "function": function}],
                },
                {"role": "tool", "tool_call_id": CALL_ID, "content": earlier.result},
            ]
        return {"messages": messages, "tools": [{"type": "function", "function": conversation.tool}]}

    def read(self, body: Any) -> Reply:
        return self.read_stream([body])

    def read_stream(self, events: Iterable[Any]) -> Reply:
        reply = StreamedReply()
        for choice in (choice for event in events for choice in event["choices"]):
            if choice.get("index", 0) != 0:
                continue
            part = choice.get("message") or choice.get("delta") or {}
            reply.reasoning.write(part.get("reasoning") or part.get("reasoning_content") or "")
            reply.content.write(part.get("content") or "")
            for position, piece in enumerate(part.get("tool_calls") or ()):
                index = piece.get("index", position) if "delta" in choice else position
                function = piece.get("function") or piece.get("custom") or {}
                reply.add_to_call(index, function.get("name"), function.get("arguments"))
            reply.finish_reason = choice.get("finish_reason") or reply.finish_reason
        return reply.whole()
