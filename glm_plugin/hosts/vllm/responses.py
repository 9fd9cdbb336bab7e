"""Corrections to what vLLM's serving layer makes of the parser's results."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage

from glm_plugin.hosts.exchange import Exchange, exchange_of
from glm_plugin.hosts.unfinished import has_unfinished_call

_EVENT_PREFIX = "data: "


def split_delta(original: Callable[[Any], list[Any]], delta: Any) -> list[Any]:
    """The rest of an open call goes out before any text that follows it."""
    if not (delta.content and delta.tool_calls and delta.tool_calls[0].id is None):
        return original(delta)
    rest_of_open_call, *new_calls = delta.tool_calls
    rest = DeltaMessage(content=delta.content, tool_calls=new_calls)
    return [DeltaMessage(tool_calls=[rest_of_open_call]), *original(rest)]


def with_id_noted(
    original: Callable[..., Any],
    serving: Any,
    request: Any,
    result_generator: AsyncIterator[Any],
    request_id: str,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """The id that the client sees may come from a header, so the request itself does not have it."""
    if exchange := exchange_of(request):
        exchange.request_id = request_id
    return original(serving, request, result_generator, request_id, *args, **kwargs)


async def whole_chat(
    original: Callable[..., Any],
    serving: Any,
    request: Any,
    generated: AsyncIterator[Any],
    *args: Any,
    **kwargs: Any,
) -> Any:
    """A choice that was cut does not finish with `tool_calls`."""
    at_limit: set[int] = set()

    async def results() -> AsyncIterator[Any]:
        async for result in generated:
            at_limit.update(output.index for output in result.outputs if output.finish_reason == "length")
            yield result

    response = await original(serving, request, results(), *args, **kwargs)
    for choice in getattr(response, "choices", ()):  # An error response has none.
        if choice.index in at_limit:
            choice.finish_reason = "length"
        elif _is_clients_stop(choice.stop_reason, request) and has_unfinished_call(choice):
            choice.finish_reason = "stop"
    return response


def streamed_chat(
    original: Callable[..., AsyncGenerator[str, None]], serving: Any, request: Any, *args: Any, **kwargs: Any
) -> AsyncIterator[str]:
    """Likewise for a stream. One that the client cannot stop early is left to run as it is."""
    events = original(serving, request, *args, **kwargs)
    exchange = exchange_of(request)
    if exchange is None or not exchange.turn.tools.names or not (request.stop or request.stop_token_ids):
        return events
    return _with_cuts_marked(events, exchange)


async def _with_cuts_marked(events: AsyncGenerator[str, None], exchange: Exchange) -> AsyncIterator[str]:
    """The first event after a choice's final feed is the one with its finish reason."""
    async with aclosing(events):
        async for event in events:
            response, exchange.response = exchange.response, None
            if response is None or not (exchange.ending.cut and response.parser.reader.unfinished):
                yield event
                continue
            chunk = json.loads(event.removeprefix(_EVENT_PREFIX))
            for choice in chunk.get("choices", ()):
                if choice.get("finish_reason") == "tool_calls":
                    choice["finish_reason"] = "stop"
            yield f"{_EVENT_PREFIX}{json.dumps(chunk, ensure_ascii=False, separators=(',', ':'))}\n\n"


def messages_stop_reason(
    original: Callable[..., Any], *args: Any, tool_used: bool, tool_complete: bool
) -> Any:
    """A call that the model itself left unfinished is not `tool_use`."""
    reason, sequence = original(*args, tool_used=tool_used, tool_complete=tool_complete)
    return ("max_tokens" if reason == "tool_use" and tool_used and not tool_complete else reason), sequence


def _is_clients_stop(matched: object, request: Any) -> bool:
    return isinstance(matched, str) or matched in (request.stop_token_ids or ())
