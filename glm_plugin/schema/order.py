"""Required properties first, because GLM writes keys in the order that the prompt shows them.

This works on the client's own JSON and not on our reading of it, so that the prompt shows even a
malformed schema as it was sent.
"""

from typing import Any

from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.keywords import COMBINATORS, NAMED_SUBSCHEMAS, PLAIN_SUBSCHEMAS, Schema
from glm_plugin.schema.limits import MAX_DEPTH, too_deep
from glm_plugin.schema.references import References

_CONTAINERS = NAMED_SUBSCHEMAS | PLAIN_SUBSCHEMAS
_is_leaf = _CONTAINERS.isdisjoint
_NO_KEYS: frozenset[str] = frozenset()
_STEPS_FOR_A_SUBSCHEMA = 32


def reorder(schema: Schema) -> Schema:
    """`schema` with the required properties first in each object, and nothing else moved.

    The argument is left as it is. Subschemas that hold no others are shared with the result.
    """
    return _Reorderer(schema).reorder(schema, _NO_KEYS, 0) if isinstance(schema, dict) else schema


class _Reorderer:
    __slots__ = ("_budget", "_references", "_root")

    def __init__(self, root: Schema) -> None:
        self._root = root
        # Only references and combinators need these, and most schemas have neither.
        self._references: References | None = None
        self._budget: Budget | None = None

    def reorder(self, schema: Schema, inherited: frozenset[str], depth: int) -> Schema:
        """`inherited` are the keys that the parent of a combinator's branch requires."""
        if depth > MAX_DEPTH:
            raise too_deep()
        depth += 1
        ordered = schema.copy()
        for keyword, value in schema.items():
            if keyword not in _CONTAINERS:
                continue
            if isinstance(value, list):
                required = self._required(schema, inherited) if keyword in COMBINATORS else _NO_KEYS
                ordered[keyword] = [
                    self.reorder(sub, required, depth) if isinstance(sub, dict) else sub for sub in value
                ]
            elif not isinstance(value, dict):
                continue
            elif keyword in NAMED_SUBSCHEMAS:
                required = self._required(schema, inherited) if keyword == "properties" else _NO_KEYS
                first: dict[str, Any] = {}
                rest: dict[str, Any] = {}
                for key, sub in value.items():
                    if isinstance(sub, dict) and not _is_leaf(sub):
                        sub = self.reorder(sub, _NO_KEYS, depth)
                    (first if key in required else rest)[key] = sub
                ordered[keyword] = first | rest
            elif not _is_leaf(value):
                ordered[keyword] = self.reorder(value, _NO_KEYS, depth)
        return ordered

    def _required(self, schema: Schema, inherited: frozenset[str]) -> frozenset[str]:
        """The keys that `schema` requires, also through `$ref` and `allOf` as far as the budget goes."""
        own = _own_required(schema)
        if not inherited and "allOf" not in schema and "$ref" not in schema:
            return own
        references = self._references = self._references or References(self._root)
        budget = self._budget = self._budget or Budget(8 * _STEPS_FOR_A_SUBSCHEMA)
        budget.grant(_STEPS_FOR_A_SUBSCHEMA + len(own) + 8 * _length(schema, "allOf"))
        try:
            budget.spend(len(inherited) // 16)
            required, seen = set(inherited), set()
            waiting: list[object] = [schema]
            while waiting:
                part = waiting.pop()
                if not isinstance(part, dict) or id(part) in seen:
                    continue
                seen.add(id(part))
                budget.spend(
                    2 + _length(part, "allOf") + (_length(part, "required") + _length(part, "$ref")) // 16
                )
                required |= _own_required(part)
                if isinstance(part.get("allOf"), list):
                    waiting += part["allOf"]
                if "$ref" in part:
                    waiting.append(references.target(part))
        except OverBudgetError:
            return own
        return frozenset(required)


def _own_required(schema: Schema) -> frozenset[str]:
    keys = schema.get("required")
    return frozenset([key for key in keys if isinstance(key, str)]) if isinstance(keys, list) else _NO_KEYS


def _length(schema: Schema, keyword: str) -> int:
    value = schema.get(keyword)
    return len(value) if isinstance(value, list | str) else 0
