"""Which markers a conversation has shown to the model as data."""

from collections.abc import Iterable, Iterator, Mapping

from glm_plugin.wire import ARGUMENT_MARKERS, CALL, CALL_END, Quoting

# A system prompt shows call formats as instructions, and markup in the model's own text is a slip
# that leaked. Neither is something to quote.
_ROLES_THAT_SHOW = ("user", "tool", "function")
# Where the three APIs keep text in a message, and in each part of one. Media is under other names.
_TEXT_FIELDS = ("content", "text", "output")


def quoting_of(messages: Iterable[object]) -> Quoting:
    """`messages` are those of Chat Completions or Messages, or the input items of Responses."""
    shown = [message for message in messages if _shows_data(message)]
    quoting = Quoting.NONE
    for text in _texts(shown):
        if "arg_" in text and any(marker in text for marker in ARGUMENT_MARKERS):
            return Quoting.ALL
        if "tool_call>" in text and (CALL in text or CALL_END in text):
            quoting = Quoting.CALL_TAGS
    return quoting


def _shows_data(message: object) -> bool:
    role = _field(message, "role")
    # In Responses, the result of a tool is an item with an `output` and no role.
    return role in _ROLES_THAT_SHOW if role else _field(message, "output") is not None


def _texts(messages: list[object]) -> Iterator[str]:
    waiting = messages.copy()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str):
            yield part
        elif isinstance(part, list | tuple):
            waiting += part
        else:
            waiting += filter(None, (_field(part, name) for name in _TEXT_FIELDS))


def _field(part: object, name: str) -> object:
    """Clients and vLLM hold a message as a dict, and sglang holds it as an object."""
    fields = part if isinstance(part, Mapping) else getattr(part, "__dict__", {})
    return fields.get(name)
