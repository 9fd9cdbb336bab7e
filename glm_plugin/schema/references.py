"""What a `$ref` points to."""

from typing import Any
from urllib.parse import unquote

from glm_plugin.schema.keywords import Schema, subschemas
from glm_plugin.schema.limits import MAX_DEPTH

_MAX_OUTER_SCOPES = 8
_ANCHORS = frozenset({"$anchor", "$dynamicAnchor", "$id"})


class References:
    """The references of one schema document. Nothing is ever fetched."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        # These are filled at the first reference, since most schemas have none.
        self._scopes: dict[int, tuple[Schema, ...]] = {}
        """For each subschema, by its `id`, the schemas from which its pointers may start."""
        self._named: dict[str, Schema | None] = {}
        """Schemas by their `$id` or their place in some `$defs`. None where a name is ambiguous."""
        self._anchors: dict[tuple[int, str], Schema] = {}
        """Schemas by the `id` of the nearest schema with an `$id`, and their anchor."""

    def target(self, holder: Schema) -> Schema | bool | None:
        """What `holder["$ref"]` names, or None if that is not in this document."""
        reference = holder["$ref"]
        if not isinstance(reference, str):
            return None
        if not self._scopes:
            self._register(self._root, (self._root,), depth=0)
        scopes = self._scopes.get(id(holder), (self._root,))
        document, _, fragment = reference.partition("#")
        if fragment and not fragment.startswith("/"):
            return None if document else self._anchors.get((id(scopes[0]), fragment))
        steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(fragment).split("/")[1:]]
        for scope in [self._named.get(document)] if document else scopes:
            found = _follow(scope, steps)
            if isinstance(found, dict | bool):
                # It may lie where no keyword keeps subschemas, as under OpenAPI's `components`.
                self._register(found, scopes, depth=0)
                return found
        return self._named.get(reference)

    def _register(self, schema: Schema | bool, scopes: tuple[Schema, ...], depth: int) -> None:
        """Note where pointers under `schema` start from, and the names that it defines.

        A pointer starts at the nearest `$id`, or the root. A model's schema pasted into a property
        brings its own `$defs` along, so those are tried next, and last any `$defs` at all.
        """
        if not isinstance(schema, dict) or id(schema) in self._scopes or depth > MAX_DEPTH:
            return
        identifier = schema.get("$id")
        if isinstance(identifier, str) and not identifier.startswith("#"):
            name = identifier.removesuffix("#")
            self._named[name] = None if name in self._named else schema
            scopes = (schema, *scopes[:_MAX_OUTER_SCOPES])
        elif "$defs" in schema or "definitions" in schema:
            scopes = (scopes[0], schema, *scopes[1:_MAX_OUTER_SCOPES])
        for keyword in schema.keys() & _ANCHORS:
            if isinstance(anchor := schema[keyword], str):
                self._anchors[id(scopes[0]), anchor.removeprefix("#")] = schema
        self._scopes[id(schema)] = scopes
        for path, sub in subschemas(schema):
            if path.startswith(("$defs", "definitions")):
                name = "#/" + path
                self._named[name] = sub if self._named.get(name, sub) == sub else None
            self._register(sub, scopes, depth + 1)


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
