"""From the text between `<arg_value>` and `</arg_value>` to JSON, as the schema decides."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from enum import Enum, auto
from json.encoder import encode_basestring as quote
from typing import Any, Final, NoReturn

from glm_plugin.schema.keywords import type_of
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.nodes import Node

JSON_SPACE = " \t\r\n"
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_PYTHON_NUMBER = re.compile(r"[-+]?(?:[0-9][0-9_]*+\.?[0-9_]*+|\.[0-9][0-9_]*+)(?:[eE][-+]?[0-9]++)?")


class Reading(Enum):
    """How a value's text was understood."""

    AS_WRITTEN = auto()
    PYTHON_LITERAL = auto()
    QUOTED = auto()
    """The value was written inside a JSON string, as `"30"` for an integer."""
    ESCAPED = auto()
    """The value was escaped as if it were inside one, as `[{\\"id\\": 1}]`."""
    MISFIT = auto()


AS_WRITTEN: Final = Reading.AS_WRITTEN


class Field:
    """The types of one argument, over all the schemas that it may follow: "Types" in docs/format.md."""

    __slots__ = ("_nodes", "is_text", "json_types", "openers", "words")

    def __init__(self, nodes: Sequence[Node]) -> None:
        shapes = [shape for node in nodes for shape in node.shapes]
        self._nodes = nodes
        self.is_text = any("string" in shape.types and shape.values is None for shape in shapes)
        """Any string is allowed, so only the markers rule says where the value ends."""
        self.words = {value for shape in shapes for value in shape.values or () if isinstance(value, str)}
        """The strings that `enum` or `const` lists."""
        self.json_types = {name for shape in shapes for name in shape.types} - {"string"}
        if "number" in self.json_types:
            self.json_types.add("integer")
        self.openers = tuple(c for c, name in (("[", "array"), ("{", "object")) if name in self.json_types)

    @property
    def takes_strings(self) -> bool:
        return self.is_text or bool(self.words)

    def encode(self, text: str) -> tuple[str, Reading]:
        """The value as JSON text. What fits no type is passed on as a string."""
        if (as_json := self.as_json(text)) is not None:
            return as_json, AS_WRITTEN
        if self.is_text or text in self.words:
            return quote(text), AS_WRITTEN
        return self._repaired(text) or (quote(text), Reading.MISFIT)

    def as_json(self, text: str) -> str | None:
        """`text` itself, trimmed, if it is JSON that the field takes. Numbers keep their digits."""
        return self._typed(text) if self.json_types and text not in self.words else None

    def is_ambiguous(self, text: str, with_repairs: bool) -> bool:
        """Whether one of the field's schemas takes `text` as a string, and one as another type."""
        if not self.json_types or not (self.is_text or text in self.words):
            return False
        return bool(self._typed(text) or (with_repairs and self._repaired(text)))

    def meanings(self, text: str) -> list[object]:
        """Each value that `text` stands for under one of the field's schemas."""
        typed = self._typed(text)
        if typed is None and (repaired := self._repaired(text)):
            typed = repaired[0]
        return [text] if typed is None else [text, json.loads(typed)]

    def _typed(self, text: str) -> str | None:
        try:
            value = _decode(text)
            if type_of(value) not in self.json_types or (isinstance(value, float) and math.isinf(value)):
                return None
            # Beside a free string, text that only looks like JSON is more likely that string.
            if self.is_text and not any(node.accepts(value) for node in self._nodes):
                return None
        except (ValueError, RecursionError, SchemaError):
            return None
        return text.strip(JSON_SPACE)

    def _repaired(self, text: str) -> tuple[str, Reading] | None:
        """A value of one of the other types, written in a way that leaves no doubt about it."""
        if not self.json_types:
            return None
        text = text.strip()
        if (converted := self._from_python(text)) is not None:
            return converted, Reading.PYTHON_LITERAL
        is_quoted = text.startswith('"')
        inner = _string_in(text if is_quoted else f'"{text}"')
        if inner is None or inner == text:
            return None
        converted = self._typed(inner) or self._from_python(inner.strip())
        return None if converted is None else (converted, Reading.QUOTED if is_quoted else Reading.ESCAPED)

    def _from_python(self, text: str) -> str | None:
        try:
            if text in _PYTHON_WORDS:
                value = _PYTHON_WORDS[text]
            elif _PYTHON_NUMBER.fullmatch(text) or (self.openers and text.startswith(("[", "{", "("))):
                with warnings.catch_warnings(action="ignore"):
                    value = _as_json_value(ast.literal_eval(text))
            else:
                return None
            converted = json.dumps(value, ensure_ascii=False, allow_nan=False)
            converted.encode()  # An escape in the literal may have made a lone surrogate.
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError):
            return None
        return converted if type_of(value) in self.json_types else None


def _string_in(literal: str) -> str | None:
    """The text that a JSON string stands for, if `literal` is one."""
    try:
        text: str = json.loads(literal, strict=False)
        text.encode()  # An escape may have made a lone surrogate.
    except ValueError:
        return None
    return text


def _as_json_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_json_value(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("JSON has only strings as keys")
        return {key: _as_json_value(item) for key, item in value.items()}
    return value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_decode = json.JSONDecoder(parse_constant=_refuse).decode
