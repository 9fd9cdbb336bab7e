"""The results of a tool search, for templates that were written before there was one."""

from typing import Any


def with_references_as_text(messages: list[Any]) -> list[Any]:
    """GLM-4.6 and 4.7 print a part that they do not know as a Python dict.

    They list every tool at the start of the prompt, deferred or not, so a name is all that is needed.
    """
    return [_as_text(message) if _has_reference(message) else message for message in messages]


def _has_reference(message: Any) -> bool:
    content = message.get("content") if isinstance(message, dict) else None
    return isinstance(content, list) and any(_type_of(part) == "tool_reference" for part in content)


def _as_text(message: dict[str, Any]) -> dict[str, Any]:
    parts = [
        {"type": "text", "text": f"The tool {part.get('name')} is available."}
        if _type_of(part) == "tool_reference"
        else part
        for part in message["content"]
    ]
    if any(_type_of(part) != "text" for part in parts):
        return {**message, "content": parts}
    return {**message, "content": "\n".join(part.get("text") or "" for part in parts)}


def _type_of(part: object) -> object:
    return part.get("type") if isinstance(part, dict) else None
