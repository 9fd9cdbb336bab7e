"""What a `$ref` points to, and which schemas apply to a value together."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from glm_plugin.schema.keywords import Schema, subschemas
from glm_plugin.schema.limits import MAX_DEPTH, too_deep

_DEFINITIONS = ("$defs", "definitions")
_ANCHORS = frozenset({"$anchor", "$dynamicAnchor", "$id"})


class References:
    """The references of one schema document. Nothing is ever fetched."""

    def __init__(self, root: Schema) -> None:
        self._root = root

    def target(self, holder: Schema) -> Schema | bool | None:
        """What `holder["$ref"]` names, or None if that is not in this document."""
        scopes, named = self._index
        reference = holder["$ref"]
        if not isinstance(reference, str):
            return None
        document, _, fragment = reference.partition("#")
        if fragment and not fragment.startswith("/"):
            return None if document else named.get(f"{id(scopes[id(holder)][0])}{reference}")
        for scope in [named.get(document)] if document else scopes[id(holder)]:
            found = _follow(scope, unquote(fragment))
            if isinstance(found, dict | bool):
                self._register(found, scopes[id(holder)], scopes, named, depth=0)
                return found
        return named.get(reference)

    def conjuncts(self, schemas: Iterable[Any]) -> list[Schema | bool | None]:
        """`schemas` and all that they pull in through `$ref` and `allOf`, each once.

        None stands for a reference that leads out of the document.
        """
        found, seen = [], set()
        waiting = list(schemas)[::-1]
        while waiting:
            schema = waiting.pop()
            if id(schema) in seen:
                continue
            seen.add(id(schema))
            found.append(schema)
            if isinstance(schema, dict):
                if isinstance(schema.get("allOf"), list):
                    waiting += schema["allOf"][::-1]
                if "$ref" in schema:
                    waiting.append(self.target(schema))
        return found

    @cached_property
    def _index(self) -> tuple[dict[int, tuple[Schema, ...]], dict[str, Schema | None]]:
        scopes: dict[int, tuple[Schema, ...]] = {}
        named: dict[str, Schema | None] = {}
        self._register(self._root, (self._root,), scopes, named, depth=0)
        return scopes, named

    def _register(
        self,
        schema: Schema | bool,
        enclosing: tuple[Schema, ...],
        scopes: dict[int, tuple[Schema, ...]],
        named: dict[str, Schema | None],
        depth: int,
    ) -> None:
        """Note where pointers under `schema` start from, and the names that it defines.

        A pointer starts at the nearest `$id`, or the root. A model's schema pasted into a property
        brings its own `$defs` along, so those are tried next, and last any `$defs` at all.
        """
        if not isinstance(schema, dict) or id(schema) in scopes:
            return
        if depth > MAX_DEPTH:
            raise too_deep()
        identifier = schema.get("$id")
        if isinstance(identifier, str) and not identifier.startswith("#"):
            name = identifier.removesuffix("#")
            named[name] = None if name in named else schema
            enclosing = (schema, *enclosing)
        elif any(keyword in schema for keyword in _DEFINITIONS):
            enclosing = (enclosing[0], schema, *enclosing[1:])
        for keyword in schema.keys() & _ANCHORS:  # An anchor belongs to the nearest `$id`.
            named[f"{id(enclosing[0])}#{str(schema[keyword]).removeprefix('#')}"] = schema
        scopes[id(schema)] = enclosing
        for path, sub in subschemas(schema):
            if path.startswith(_DEFINITIONS):
                name = "#/" + path
                named[name] = sub if named.get(name, sub) == sub else None
            self._register(sub, enclosing, scopes, named, depth + 1)


def _follow(value: Any, pointer: str) -> Any:
    for step in pointer.split("/")[1:]:
        if isinstance(value, dict):
            value = value.get(step.replace("~1", "/").replace("~0", "~"))
        elif isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
