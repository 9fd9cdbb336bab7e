"""GLM's output format: the markers, the layouts and the rule that tells a marker from data."""

from enum import StrEnum
from typing import Final

THINK: Final = "<think>"
THINK_END: Final = "</think>"
CALL: Final = "<tool_call>"
CALL_END: Final = "</tool_call>"
KEY: Final = "<arg_key>"
KEY_END: Final = "</arg_key>"
VALUE: Final = "<arg_value>"
VALUE_END: Final = "</arg_value>"

ARGUMENT_MARKERS: Final = (KEY, KEY_END, VALUE, VALUE_END)
CALL_MARKERS: Final = (CALL, CALL_END, *ARGUMENT_MARKERS)
MARKERS: Final = (THINK, THINK_END, *CALL_MARKERS)

ASSISTANT: Final = "<|assistant|>"
USER: Final = "<|user|>"
OBSERVATION: Final = "<|observation|>"
ROLES: Final = (ASSISTANT, USER, OBSERVATION, "<|system|>")
STOPS: Final = ("<|endoftext|>", USER, OBSERVATION)

# "Markers as data" (docs/format.md). Python's `re` and xgrammar both read these patterns, which
# is what keeps the parser and the grammar in step.
QUOTATION_OPENERS: Final = (KEY_END + VALUE, KEY_END + "\n" + VALUE)
DATA_AFTER_VALUE_END: Final = r" [^\x00-\x20<]|[^\x00-\x20<A-Za-z0-9_]"


def prose_after_call_opener(name_initials: str) -> str:
    """The pattern of what makes `<tool_call>` a mention, given how the declared names begin."""
    initials = "".join(map(pattern_char, name_initials))
    spaced = "" if " " in name_initials else r" [^\x00-\x20<{\[]|"
    return spaced + r"[^\x00-\x20<{\[A-Za-z0-9_" + initials + "]"


def pattern_char(char: str) -> str:
    """One character, spelled so that it stays itself in a pattern, inside or outside a class."""
    return char if char.isalnum() or not char.isascii() else f"\\x{ord(char):02x}"


class Layout(StrEnum):
    """How a template writes a call. The parser and the grammar take both."""

    NEWLINE = "newline"
    COMPACT = "compact"


PARSER_NAMES: Final = {Layout.NEWLINE: "glm45", Layout.COMPACT: "glm47"}


class Quoting(StrEnum):
    """Which markers the model may write as data, because the conversation has shown them as data."""

    NONE = "none"
    CALL_TAGS = "call_tags"
    """`<tool_call>` and `</tool_call>`, which other models' formats have too."""
    ALL = "all"


class Start(StrEnum):
    """Where the prompt leaves the model."""

    REASONING = "reasoning"
    """Inside an open `<think>`."""
    UNDECIDED = "undecided"
    """At the start of its turn, free to open `<think>` itself."""
    ANSWER = "answer"
    """Straight after `</think>`."""
    CONTINUATION = "continuation"
    """In the middle of a prefilled answer."""

    @property
    def may_reason(self) -> bool:
        return self in (Start.REASONING, Start.UNDECIDED)
