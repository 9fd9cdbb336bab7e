"""Where JSON Schema keeps subschemas, in draft 4 to 2020-12, and how people spell types."""

import math
import re
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

NAMED_SUBSCHEMAS = frozenset(
    {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
)
COMBINATORS = frozenset({"allOf", "anyOf", "oneOf"})
# Each holds one subschema or a list of them; `items` may do either.
PLAIN_SUBSCHEMAS = COMBINATORS | {
    "items",
    "prefixItems",
    "additionalItems",
    "additionalProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
    "contains",
    "propertyNames",
    "contentSchema",
    "not",
    "if",
    "then",
    "else",
}

BOUNDS = frozenset({"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"})
EXCLUSIVE_BOUNDS = frozenset({"exclusiveMinimum", "exclusiveMaximum"})
# Calls are never held to these. The first kind would apply to every tool, the second to strict ones.
NEVER_ENFORCED = frozenset(
    {"not", "if", "dependentRequired", "dependentSchemas", "dependencies", "propertyNames", "$dynamicRef"}
)
NEVER_ENFORCED_BOUNDS = frozenset(
    {"multipleOf", "unevaluatedItems", "uniqueItems", "contains", "minProperties", "maxProperties"}
)

# A field of type `number` takes integers too, so intersecting these sets intersects the types.
ALL_TYPES = frozenset({"string", "integer", "number", "boolean", "null", "array", "object"})
_SPELLINGS = {
    "string str text char varchar enum uuid date datetime time timestamp bytes binary blob": {"string"},
    "integer int uint long short bigint smallint tinyint unsigned": {"integer"},
    "number num float double decimal real numeric": {"integer", "number"},
    "boolean bool": {"boolean"},
    "null none": {"null"},
    "array arr list tuple set": {"array"},
    "object dict map": {"object"},
    "any": ALL_TYPES,
}
_TYPES = {name: frozenset(types) for names, types in _SPELLINGS.items() for name in names.split()}
_WIDTH_OR_PARAMETERS = re.compile(r"[\d\[<( ]")


def types_named(name: str) -> frozenset[str] | None:
    """The types that a name stands for, such as `string`, `STRING`, `int64` or `list[str]`."""
    return _TYPES.get(name) or _TYPES.get(_WIDTH_OR_PARAMETERS.split(name.strip().lower(), maxsplit=1)[0])


def type_of(value: object) -> str:
    match value:
        case str():
            return "string"
        case bool():
            return "boolean"
        case int():
            return "integer"
        case float():
            return "integer" if value.is_integer() else "number"
        case list():
            return "array"
        case dict():
            return "object"
    return "null"


def as_number(value: object) -> int | float | None:
    """A bound's value. Protobuf-based SDKs send 64-bit integers as strings."""
    if isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 21:
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if isinstance(value, int) or math.isfinite(value) else None


def pointer_step(key: str) -> str:
    """A key as a JSON pointer spells it."""
    return key.replace("~", "~0").replace("/", "~1")


def subschemas(schema: Schema) -> Iterator[tuple[str, Schema]]:
    """Each direct subschema that is an object, with the relative JSON pointer that leads to it."""
    for keyword, value in schema.items():
        if keyword in NAMED_SUBSCHEMAS and isinstance(value, dict):
            for key, sub in value.items():
                if isinstance(sub, dict):
                    yield f"{keyword}/{pointer_step(str(key))}", sub
        elif keyword in PLAIN_SUBSCHEMAS:
            if isinstance(value, dict):
                yield keyword, value
            elif isinstance(value, list):
                yield from ((f"{keyword}/{at}", sub) for at, sub in enumerate(value) if isinstance(sub, dict))


def located_subschemas(root: Schema) -> list[tuple[str, Schema]]:
    """`root` and every subschema within it, each with its JSON pointer."""
    found = [("", root)]
    for path, schema in found:  # The list grows as it is read.
        found += [(f"{path}/{step}", sub) for step, sub in subschemas(schema)]
    return found
