"""From the text between `<arg_value>` and `</arg_value>` to JSON, as the schema decides."""

import ast
import json
import math
import warnings
from collections.abc import Sequence
from enum import Enum, auto
from json.encoder import encode_basestring as quote
from typing import Any, NoReturn

from glm_plugin.schema.keywords import type_of
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.nodes import Node

JSON_SPACE = " \t\r\n"
_PYTHON_WORDS = {"True": True, "False": False, "None": None}


class Reading(Enum):
    """How a value's text was understood."""

    AS_WRITTEN = auto()
    PYTHON_LITERAL = auto()
    MISFIT = auto()


class Field:
    """The types of one argument, over all the schemas that it may follow."""

    __slots__ = ("_nodes", "is_text", "json_types", "openers", "words")

    def __init__(self, nodes: Sequence[Node]) -> None:
        shapes = [shape for node in nodes for shape in node.shapes]
        self._nodes = nodes
        self.is_text = any("string" in shape.types and shape.values is None for shape in shapes)
        """Any string is allowed, so only the markers rule says where the value ends."""
        self.words = {value for shape in shapes for value in shape.values or () if isinstance(value, str)}
        self.json_types = {name for shape in shapes for name in shape.types} - {"string"}
        if "number" in self.json_types:
            self.json_types.add("integer")
        self.openers = tuple(c for c, name in (("[", "array"), ("{", "object")) if name in self.json_types)

    def as_json(self, text: str) -> str | None:
        """`text` itself, trimmed, if it is JSON that the field takes. Numbers keep their digits."""
        if not self.json_types or text in self.words:
            return None
        try:
            value = _decode(text)
            if type_of(value) not in self.json_types or (isinstance(value, float) and math.isinf(value)):
                return None
            if self.is_text and not any(node.accepts(value) for node in self._nodes):
                return None
        except (ValueError, RecursionError, SchemaError):
            return None
        return text.strip(JSON_SPACE)

    def encode(self, text: str) -> tuple[str, Reading]:
        if (as_json := self.as_json(text)) is not None:
            return as_json, Reading.AS_WRITTEN
        if self.is_text or text in self.words:
            return quote(text), Reading.AS_WRITTEN
        if (converted := self._from_python(text.strip())) is not None:
            return converted, Reading.PYTHON_LITERAL
        return quote(text), Reading.MISFIT

    def _from_python(self, text: str) -> str | None:
        try:
            if text in _PYTHON_WORDS:
                value = _PYTHON_WORDS[text]
            elif self.openers and text.startswith(("[", "{", "(")):
                with warnings.catch_warnings(action="ignore"):
                    value = _as_json_value(ast.literal_eval(text))
            else:
                return None
            converted = json.dumps(value, ensure_ascii=False, allow_nan=False)
            converted.encode()  # An escape in the literal may have made a lone surrogate.
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, OverflowError):
            return None
        return converted if type_of(value) in self.json_types else None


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
