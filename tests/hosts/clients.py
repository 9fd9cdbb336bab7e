"""One request through the real `openai` or `anthropic` client, with the reply in one shape."""

import json
from dataclasses import dataclass, field
from functools import cache

import anthropic
import openai

APIS = ("chat", "responses", "messages")
WAYS = [(api, stream) for api in APIS for stream in (False, True)]
BadRequest = (openai.BadRequestError, anthropic.BadRequestError)


@dataclass
class Reply:
    reasoning: str = ""
    content: str = ""
    raw_calls: list = field(default_factory=list)
    """Pairs of a name and the arguments' text."""
    finish: str | None = None
    """`length` for a cut, however the API says so."""
    mark: str = ""

    @property
    def calls(self):
        return [(name, json.loads(arguments)) for name, arguments in self.raw_calls]

    @property
    def parts(self):
        return self.reasoning.strip(), self.content.strip(), self.calls


@cache
def openai_client(url):
    return openai.OpenAI(base_url=url + "/v1", api_key="none", max_retries=0)


@cache
def anthropic_client(url):
    return anthropic.Anthropic(base_url=url, api_key="none", max_retries=0, timeout=600)


def ask(server, output, tools=(), api="chat", stream=False, *, history=(), script=None, **fields):
    """Have the model write `output`. `tools` and `history` are in chat's form; `fields` go as they are."""
    mark = server.script(output, **(script or {}))
    messages = [dict(message) for message in history] or [{"role": "user", "content": "Go on."}]
    [message for message in messages if message["role"] == "user"][-1]["content"] += f" {mark}"
    reply = {"chat": _chat, "responses": _responses, "messages": _messages}[api](
        server, messages, tools, stream, fields
    )
    reply.mark = mark
    return reply


def _chat(server, messages, tools, stream, fields):
    answer = openai_client(server.url).chat.completions.create(
        model="glm",
        messages=messages,
        stream=stream,
        extra_body={**({"tools": tools} if tools else {}), **fields},
    )
    choices = [choice for chunk in answer for choice in chunk.choices] if stream else answer.choices
    reply = Reply()
    for choice in choices:
        part = choice.delta if stream else choice.message
        reply.reasoning += getattr(part, "reasoning", None) or getattr(part, "reasoning_content", None) or ""
        reply.content += part.content or ""
        for piece in part.tool_calls or ():
            if piece.id:
                reply.raw_calls.append([piece.function.name, ""])
            reply.raw_calls[piece.index if stream else -1][1] += piece.function.arguments or ""
        reply.finish = choice.finish_reason
    return reply


def _responses(server, messages, tools, stream, fields):
    items = []
    for message in messages:
        if message["role"] == "tool":
            items.append(
                {
                    "type": "function_call_output",
                    "call_id": message["tool_call_id"],
                    "output": message["content"],
                }
            )
        elif message.get("tool_calls"):
            items += [
                {"type": "function_call", "call_id": c["id"], **c["function"]} for c in message["tool_calls"]
            ]
        else:
            items.append(message)
    body = {
        "tools": [{"type": "function", "parameters": None, **tool["function"]} for tool in tools],
        **fields,
    }
    answer = openai_client(server.url).responses.create(
        model="glm", input=items, stream=stream, extra_body=body
    )
    events = list(answer) if stream else []
    response = events[-1].response if stream else answer
    assert response.status in ("completed", "incomplete"), response
    reply = Reply(finish="length" if response.status == "incomplete" else "stop")
    for item in response.output:
        if item.type == "function_call":
            reply.raw_calls.append([item.name, item.arguments])
        elif item.type == "reasoning":
            reply.reasoning += "".join(part.text for part in item.content)
        else:
            reply.content += "".join(part.text for part in item.content)
    if stream:

        def deltas(kind):
            return "".join(event.delta for event in events if event.type == f"response.{kind}.delta")

        assert (deltas("reasoning_text"), deltas("output_text")) == (reply.reasoning, reply.content)
        assert deltas("function_call_arguments") == "".join(arguments for _, arguments in reply.raw_calls)
    if reply.raw_calls and reply.finish == "stop":
        reply.finish = "tool_calls"
    return reply


def anthropic_tools(tools):
    functions = [dict(tool["function"]) for tool in tools]
    return [
        {"input_schema": function.pop("parameters", {"type": "object"}), **function} for function in functions
    ]


def _messages(server, messages, tools, stream, fields):
    turns = []
    for message in messages:
        if message["role"] == "tool":
            block = {
                "type": "tool_result",
                "tool_use_id": message["tool_call_id"],
                "content": message["content"],
            }
            turns.append({"role": "user", "content": [block]})
        elif message.get("tool_calls"):
            blocks = [
                {
                    "type": "tool_use",
                    "id": c["id"],
                    "name": c["function"]["name"],
                    "input": json.loads(c["function"]["arguments"]),
                }
                for c in message["tool_calls"]
            ]
            turns.append({"role": "assistant", "content": blocks})
        else:
            turns.append(message)
    body = {**({"tools": anthropic_tools(tools)} if tools else {}), **fields}
    answer = anthropic_client(server.url).messages.create(
        model="glm", messages=turns, max_tokens=20_000, stream=stream, extra_body=body
    )
    reply, reason = Reply(), None if stream else answer.stop_reason
    for event in answer if stream else answer.content:
        block = getattr(event, "content_block", None) or getattr(event, "delta", event)
        reply.reasoning += getattr(block, "thinking", None) or ""
        reply.content += getattr(block, "text", None) or ""
        if getattr(block, "type", None) == "tool_use":
            reply.raw_calls.append([block.name, "" if stream else json.dumps(block.input)])
        elif getattr(block, "type", None) == "input_json_delta":
            reply.raw_calls[-1][1] += block.partial_json
        reason = getattr(block, "stop_reason", None) or reason
    reply.finish = {"max_tokens": "length", "tool_use": "tool_calls"}.get(reason, "stop")
    return reply
