"""OpenAI's Responses."""

import json
from collections.abc import Iterable
from typing import Any

from glm_plugin.cli.verify.apis.base import (
    CALL_ID,
    Api,
    ApiName,
    Call,
    Conversation,
    Reply,
    Request,
    StreamedReply,
)

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Api):
    name = ApiName.RESPONSES
    path = "responses"
    limit_fields = ("max_output_tokens",)
    cut_reasons = ("incomplete",)

    def takes(self, request: Request) -> bool:
        return isinstance(request.get("input"), str | list)

    def request(self, conversation: Conversation) -> Request:
        items: list[Any] = [{"role": "user", "content": conversation.question}]
        if earlier := conversation.earlier:
            thought = {"type": "reasoning_text", "text": earlier.reasoning}
            call = {"name": conversation.tool["name"], "arguments": json.dumps(earlier.arguments)}
            items += [
                {"type": "reasoning", "id": "rs_1", "summary": [], "content": [thought]},
                {"type": "function_call", "call_id": CALL_ID, **call},
                {"type": "function_call_output", "call_id": CALL_ID, "output": earlier.result},
            ]
        # In this API alone, a tool that does not say so may be taken as strict.
        tool = {"type": "function", "strict": False, **conversation.tool}
        return {"input": items, "tools": [tool], "store": False}

    def read(self, body: Any) -> Reply:
        if body["status"] not in ("completed", "incomplete"):
            status = str(body["status"])
            return Reply(finish_reason=status, error=f"the response is {status}: {body.get('error')}")
        texts: dict[str, list[str]] = {"reasoning": [], "message": []}
        calls = []
        for item in body["output"]:
            if item["type"] in texts:
                parts = item.get("content") or item.get("summary") or ()
                texts[item["type"]] += [part.get("text") or "" for part in parts]
            elif item["type"] == "function_call":
                calls.append(Call(name=item["name"], arguments=item["arguments"]))
            elif item["type"].endswith("_call"):
                calls.append(Call(name=item.get("name") or item["type"], arguments=None))
        reasoning, content = map("".join, texts.values())
        return Reply(reasoning=reasoning, content=content, calls=calls, finish_reason=body["status"])

    def read_stream(self, events: Iterable[Any]) -> Reply:
        """The last event repeats the whole reply. Clients read either it or the deltas, so both count."""
        deltas, reply = StreamedReply(), Reply()
        for event in events:
            if event["type"] == "response.output_text.delta":
                deltas.content.write(event["delta"])
            elif event["type"] == "response.function_call_arguments.delta":
                deltas.add_to_call(event.get("output_index"), None, event["delta"])
            elif event["type"] in _LAST_EVENTS:
                reply = self.read(event["response"])
        if reply.finish_reason and not reply.error and not _agrees(deltas.whole(), reply):
            reply.error = "the stream's deltas differ from its final response"
        return reply


def _agrees(streamed: Reply, final: Reply) -> bool:
    """Spacing may differ, and a server may send no deltas for a part."""
    if streamed.content and "".join(streamed.content.split()) != "".join(final.content.split()):
        return False
    final_arguments = [_meaning(call) for call in final.calls]
    return all(_meaning(call) in final_arguments for call in streamed.calls if call.arguments)


def _meaning(call: Call) -> object:
    try:
        return json.loads(call.arguments or "")
    except ValueError:
        return call.arguments
