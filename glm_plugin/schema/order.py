"""Required properties first, because GLM writes keys in the order that the prompt shows them."""

from typing import Any

from glm_plugin.schema.keywords import COMBINATORS, NAMED_SUBSCHEMAS, PLAIN_SUBSCHEMAS, Schema
from glm_plugin.schema.limits import MAX_DEPTH, too_deep
from glm_plugin.schema.references import References

_CONTAINERS = NAMED_SUBSCHEMAS | PLAIN_SUBSCHEMAS
_is_leaf = _CONTAINERS.isdisjoint
_NO_KEYS: dict[str, None] = {}


def reorder(schema: Schema) -> Schema:
    """`schema` with the required properties first in each object, and nothing else moved.

    The argument is left as it is. Subschemas that hold no others are shared with the result.
    """
    return _reorder(schema, References(schema), _NO_KEYS, 0) if isinstance(schema, dict) else schema


def _reorder(schema: Schema, references: References, inherited: dict[str, None], depth: int) -> Schema:
    """`inherited` are the keys that the parent of a combinator's branch requires."""
    if depth > MAX_DEPTH:
        raise too_deep()
    depth += 1
    ordered = schema.copy()
    for keyword in _CONTAINERS.intersection(schema):
        value = schema[keyword]
        if isinstance(value, list):
            required = _required(schema, references, inherited) if keyword in COMBINATORS else _NO_KEYS
            ordered[keyword] = [
                _reorder(sub, references, required, depth) if isinstance(sub, dict) else sub for sub in value
            ]
        elif not isinstance(value, dict):
            continue
        elif keyword in NAMED_SUBSCHEMAS:
            required = _required(schema, references, inherited) if keyword == "properties" else _NO_KEYS
            first: dict[str, Any] = {}
            rest: dict[str, Any] = {}
            for key, sub in value.items():
                if isinstance(sub, dict) and not _is_leaf(sub):
                    sub = _reorder(sub, references, _NO_KEYS, depth)
                (first if key in required else rest)[key] = sub
            ordered[keyword] = first | rest
        elif not _is_leaf(value):
            ordered[keyword] = _reorder(value, references, _NO_KEYS, depth)
    return ordered


def _required(schema: Schema, references: References, inherited: dict[str, None]) -> dict[str, None]:
    required = inherited.copy()
    for part in references.conjuncts([schema]) if "allOf" in schema or "$ref" in schema else (schema,):
        if isinstance(part, dict) and isinstance(keys := part.get("required"), list):
            for key in keys:
                if isinstance(key, str):
                    required[key] = None
    return required
