"""The Messages API, so that a client sends its earlier reasoning back and the model sees it."""

import copy
import json
import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from glm_plugin.hosts.policy import apply_switches, body_of, warn_of_dropped_tool
from glm_plugin.hosts.sglang.seams import HOST
from glm_plugin.hosts.unfinished import convert_without_unfinished_calls

_BLOCK_START, _BLOCK_STOP = (f"event: content_block_{edge}\ndata: " for edge in ("start", "stop"))


def handle(original: Callable[..., Any], serving: Any, request: Any, raw_request: Any) -> Any:
    """The conversion to a chat request is not given the body, so it rides on a copy of `serving`."""
    serving = copy.copy(serving)
    serving.glm_body = body_of(raw_request)
    return original(serving, request, raw_request)


def convert_request(original: Callable[..., Any], serving: Any, request: Any) -> Any:
    chat_request = original(serving, request)
    if serving.openai_serving_chat.glm_profile.is_glm:
        apply_switches(chat_request, getattr(serving, "glm_body", None))
    for tool in request.tools or ():
        if not hasattr(tool, "input_schema"):
            warn_of_dropped_tool(HOST.logger, tool.type)
    return chat_request


def convert_response(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    message = convert_without_unfinished_calls(original, *args, **kwargs)
    for block in message.content:
        if block.type == "thinking":
            block.signature = _signature()
    return message


async def stream(original: Callable[..., Any], *args: Any, **kwargs: Any) -> AsyncGenerator[str, None]:
    """Each thinking block gets a signature before it ends."""
    thinking_at = None
    async with aclosing(original(*args, **kwargs)) as events:
        async for event in events:
            if event.startswith(_BLOCK_START):
                start = json.loads(event.removeprefix(_BLOCK_START))
                thinking_at = start["index"] if start["content_block"]["type"] == "thinking" else None
            elif thinking_at is not None and event.startswith(_BLOCK_STOP):
                delta = {"type": "signature_delta", "signature": _signature()}
                data = json.dumps({"type": "content_block_delta", "index": thinking_at, "delta": delta})
                yield f"event: content_block_delta\ndata: {data}\n\n"
            yield event


def _signature() -> str:
    """Some clients send back only signed thinking as such. As on vLLM, nothing checks the value."""
    return uuid.uuid4().hex
