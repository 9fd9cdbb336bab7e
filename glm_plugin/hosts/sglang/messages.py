"""Conversations that sglang would refuse or render wrongly for GLM."""

from typing import Any

from glm_plugin.hosts.unfinished import is_json_object
from glm_plugin.wire import THINK, THINK_END, Start


def empty_unusable_arguments(messages: list[Any]) -> None:
    """A cut call that the client sends back would get a 400 at every later turn."""
    for message in messages:
        for call in getattr(message, "tool_calls", None) or ():
            arguments = call.function.arguments
            if not isinstance(arguments, dict) and not is_json_object(arguments or ""):
                call.function.arguments = "{}"


def with_developer_as_system(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """GLM's templates skip a role that they do not know."""
    return [
        {**message, "role": "system"} if message.get("role") == "developer" else message
        for message in messages
    ]


def inline_prefilled_reasoning(message: Any) -> None:
    """Of a message to continue, sglang keeps only the content."""
    reasoning, content = getattr(message, "reasoning_content", None), message.content or ""
    if message.role == "assistant" and reasoning and isinstance(content, str):
        message.content = THINK + reasoning + (THINK_END + content if content else "")


def prefill(text: str, start: Start) -> str:
    """What to append to a prompt that ends at `start`, so that the model goes on from `text`."""
    opened = text.lstrip().startswith(THINK)
    if start is Start.REASONING and opened:
        return text.lstrip().removeprefix(THINK)
    if opened or THINK_END in text or not start.may_reason:
        return text
    return THINK_END + text if start is Start.REASONING else f"\n{THINK}{THINK_END}\n{text}"
