"""Required properties first, because GLM writes keys in the order that the prompt shows them."""

from collections.abc import Collection
from typing import Any

from glm_plugin.schema.keywords import COMBINATORS, NAMED_SUBSCHEMAS, PLAIN_SUBSCHEMAS, Schema
from glm_plugin.schema.limits import MAX_DEPTH, too_deep
from glm_plugin.schema.references import References

_CONTAINERS = NAMED_SUBSCHEMAS | PLAIN_SUBSCHEMAS


def reorder(schema: Schema) -> Schema:
    """`schema` with the required properties first in each object, and nothing else moved.

    The argument is left as it is. Subschemas that hold no others are shared with the result.
    """
    ordered: Schema = _reorder(schema, schema, [], (), 0)
    return ordered


def _reorder(
    schema: Any, root: Schema, cell: list[References], inherited: Collection[str], depth: int
) -> Any:
    """`inherited` are the keys that the parent of a combinator's branch requires."""
    if not isinstance(schema, dict) or _CONTAINERS.isdisjoint(schema):
        return schema
    if depth > MAX_DEPTH:
        raise too_deep()
    depth += 1
    required = _required(schema, root, cell, inherited)
    ordered = dict(schema)
    for keyword, value in schema.items():
        if keyword in NAMED_SUBSCHEMAS:
            if isinstance(value, dict):
                # Setting a key again keeps its place, so the required ones stay in front.
                first = {key: None for key in value if key in required} if keyword == "properties" else {}
                for key, sub in value.items():
                    first[key] = _reorder(sub, root, cell, (), depth)
                ordered[keyword] = first
        elif keyword in PLAIN_SUBSCHEMAS:
            if isinstance(value, list):
                handed_down = required if keyword in COMBINATORS else ()
                ordered[keyword] = [_reorder(sub, root, cell, handed_down, depth) for sub in value]
            else:
                ordered[keyword] = _reorder(value, root, cell, (), depth)
    return ordered


def _required(schema: Schema, root: Schema, cell: list[References], inherited: Collection[str]) -> set[str]:
    """`cell` holds the document's references once they are needed, which is rare."""
    parts: list[Any] = [schema]
    if "allOf" in schema or "$ref" in schema:
        cell[:] = cell or [References(root)]
        parts = cell[0].conjuncts(parts)
    required = set(inherited)
    for part in parts:
        if isinstance(part, dict) and isinstance(keys := part.get("required"), list):
            required.update(filter(str.__instancecheck__, keys))
    return required
