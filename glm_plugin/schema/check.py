"""Refuse a schema that has no sensible reading, and say why.

The metaschema would refuse too much: draft-07 tuples, `null` for an unset keyword, `"type": "dict"`.
"""

import math
from typing import Any

from glm_plugin.schema.keywords import COMBINATORS, Schema, subschemas, types_named
from glm_plugin.schema.limits import MAX_DEPTH, MAX_SUBSCHEMAS, SchemaError, too_complex, too_deep
from glm_plugin.schema.references import References

BOUNDS = frozenset({"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"})


def check_schema(root: Schema, references: References) -> None:
    seen: set[int] = set()
    waiting = [(root, "#", 0)]
    while waiting:
        schema, path, depth = waiting.pop()
        if id(schema) in seen:
            continue
        seen.add(id(schema))
        if depth > MAX_DEPTH:
            raise too_deep()
        if len(seen) > MAX_SUBSCHEMAS:
            raise too_complex()
        for keyword, value in schema.items():
            if keyword == "description" or (keyword == "type" and value == "string"):  # Most of any schema.
                continue
            if value is not None and (wanted := _wanted(keyword, value)):
                raise SchemaError(f"{keyword!r} at {path[:200]!r} must be {wanted}, not {value!r:.80}.")
        if isinstance(reference := schema.get("$ref"), str):
            target = references.target(schema)
            if isinstance(target, dict):
                waiting.append((target, reference, 0))
            elif target is None and reference.startswith("#"):
                raise SchemaError(
                    f"$ref {reference[:200]!r} points to nothing. Add it to $defs or inline the schema."
                )
        waiting += [(sub, f"{path}/{step}", depth + 1) for step, sub in subschemas(schema)]


def as_number(value: object) -> int | float | None:
    """A bound's value. Protobuf-based SDKs send 64-bit integers as strings."""
    if isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 21:
        return int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if isinstance(value, int) or math.isfinite(value) else None


def _wanted(keyword: str, value: Any) -> str | None:
    """What the keyword should hold, if it holds something else."""
    if keyword == "type":
        names = value if isinstance(value, list) else [value]
        if not all(name is None or (isinstance(name, str) and types_named(name)) for name in names):
            return "string, number, integer, boolean, array, object or null, or a list of them"
    elif keyword in ("properties", "patternProperties"):
        # PHP and Lua write an empty object as [].
        if value != [] and not (isinstance(value, dict) and _are_schemas(value.values())):
            return "an object whose values are schemas"
    elif keyword == "required":
        # Draft 3 put a boolean on the property itself.
        if not isinstance(value, bool) and not (
            isinstance(value, list) and all(isinstance(key, str) for key in value)
        ):
            return "a list of property names"
    elif keyword in COMBINATORS or keyword == "prefixItems":
        if not (isinstance(value, list) and _are_schemas(value)):
            return "a list of schemas"
    elif keyword in ("items", "additionalItems", "additionalProperties"):
        if not _are_schemas(value if keyword == "items" and isinstance(value, list) else [value]):
            return "a schema"
    elif keyword == "enum":
        return None if isinstance(value, list) else "a list of values"
    elif keyword in ("$ref", "pattern"):
        return None if isinstance(value, str) else "a string"
    elif keyword in BOUNDS and as_number(value) is None:
        return "a number"
    return None


def _are_schemas(values: Any) -> bool:
    return all(isinstance(value, dict | bool) for value in values)
