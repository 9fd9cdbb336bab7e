"""Whole responses whose last call is unfinished, which the hosts would report as ready to run."""

import json
from collections.abc import Callable
from typing import Any


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def has_unfinished_call(choice: Any) -> bool:
    """The parser gives valid JSON for exactly the finished calls."""
    return not all(is_json_object(call.function.arguments) for call in choice.message.tool_calls or ())


def convert_without_unfinished_calls(
    convert: Callable[..., Any], serving: Any, response: Any, *args: Any, **kwargs: Any
) -> Any:
    """A whole Messages response can only hold arguments as an object, which would look finished."""
    stop_string = None
    for choice in filter(has_unfinished_call, response.choices):
        calls = choice.message.tool_calls
        choice.message.tool_calls = [call for call in calls if is_json_object(call.function.arguments)]
        # vLLM and sglang each have their own name for what matched.
        matched = getattr(choice, "stop_reason", None) or getattr(choice, "matched_stop", None)
        stop_string = matched if isinstance(matched, str) else None
        choice.finish_reason = "stop" if stop_string else "length"
    message = convert(serving, response, *args, **kwargs)
    if stop_string and message.stop_reason == "tool_use":  # An earlier call of the turn was finished.
        message.stop_reason, message.stop_sequence = "stop_sequence", stop_string
    return message
