"""The resolved view of a schema: each value is one of a few flat shapes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from glm_plugin.schema.check import as_number
from glm_plugin.schema.keywords import ALL_TYPES, Schema, type_of, types_named
from glm_plugin.schema.limits import MAX_SUBSCHEMAS, too_complex
from glm_plugin.schema.patterns import MATCH_ALL, matches
from glm_plugin.schema.references import References

# Unions that meet multiply. Past this many combinations the later union is left unchecked.
_MAX_COMBINATIONS = 256
_NULL: Schema = {"type": "null"}
_ANNOTATED_TYPE = frozenset({"type", "description", "title", "examples", "default"})
_NO_TYPES: frozenset[str] = frozenset()


class Resolver:
    """Makes one node for each set of schemas, so that a recursive schema has finitely many."""

    def __init__(self, references: References, strict: bool) -> None:
        self.references = references
        self.strict = strict
        self._nodes: dict[frozenset[int], Node] = {}
        self._budget = 4 * MAX_SUBSCHEMAS

    def node(self, *schemas: Any) -> "Node":
        if len(schemas) == 1 and isinstance(only := schemas[0], dict) and _ANNOTATED_TYPE.issuperset(only):
            name = only.get("type")
            if isinstance(name, str) and name in _SCALARS and only.get("default", True) is not None:
                return _SCALARS[name]
        key = frozenset(map(id, schemas))
        if key not in self._nodes:
            self._nodes[key] = Node(self, schemas)
        return self._nodes[key]

    def spend(self, steps: int) -> None:
        self._budget -= steps
        if self._budget < 0:
            raise too_complex()


class Node:
    """What one value must satisfy. It is resolved when first asked."""

    def __init__(self, resolver: Resolver, schemas: Sequence[Any]) -> None:
        self._resolver = resolver
        self._schemas = schemas
        self.relaxed = False
        """Set with `shapes`: they allow more than the schema does."""

    @cached_property
    def shapes(self) -> tuple["Shape", ...]:
        """The alternatives. There are none only where the schema is `false`."""
        resolver = self._resolver
        alternatives = self._alternatives()
        shapes = [Shape(resolver, parts) for parts in alternatives]
        possible = [shape for shape in shapes if shape.types]
        if shapes and not possible:
            self.relaxed = True
            by_type = (Shape(resolver, parts, with_values=False) for parts in alternatives)
            possible = [shape for shape in by_type if shape.types] or [Shape(resolver, [])]
        if any(self._invites_null(part) for parts in alternatives for part in parts):
            possible.append(Shape(resolver, [_NULL]))
        return tuple(possible)

    def accepts(self, value: object, depth: int = 4) -> bool:
        """Whether types, enums and required keys fit, down to `depth`, which bounds the cost."""
        return depth == 0 or any(shape.accepts(value, depth - 1) for shape in self.shapes)

    def _invites_null(self, part: Schema) -> bool:
        by_default = not self._resolver.strict and part.get("default", True) is None
        return by_default or part.get("nullable") is True

    def _alternatives(self) -> list[list[Schema]]:
        """Multiply out `anyOf` and `oneOf` into lists of schemas that apply together."""
        done: list[list[Schema]] = []
        waiting: list[tuple[list[Schema], list[list[Any]], Sequence[Any]]] = [([], [], self._schemas)]
        while waiting:
            parts, unions, added = waiting.pop()
            conjuncts = self._resolver.references.conjuncts(added)
            self._resolver.spend(len(conjuncts) + len(parts) // 8)
            if any(part is False for part in conjuncts):
                continue
            self.relaxed |= any(part is None for part in conjuncts)
            known = set(map(id, parts))
            new = [part for part in conjuncts if isinstance(part, dict) and id(part) not in known]
            parts = parts + new
            unions = unions + [part[key] for part in new for key in ("anyOf", "oneOf") if part.get(key)]
            if unions and len(done) + len(waiting) > _MAX_COMBINATIONS:
                self.relaxed, unions = True, []
            if unions:
                waiting += [(parts, unions[1:], [branch]) for branch in reversed(unions[0])]
            else:
                done.append(parts)
        return done


class Shape:
    """Schemas that apply together, with no reference or union left in them."""

    def __init__(self, resolver: Resolver, parts: list[Schema], with_values: bool = True) -> None:
        self._resolver = resolver
        self.parts = parts
        self.strict = resolver.strict
        self.types = _types(parts)
        self.values = _values(parts) if with_values else None
        """The only values allowed, if `enum` or `const` lists them."""
        if self.values is not None:
            self.values = [value for value in self.values if type_of(value) in self.types]
            self.types = frozenset(map(type_of, self.values))

    def bounds(self, keyword: str) -> list[int | float]:
        return [bound for part in self.parts if (bound := as_number(part.get(keyword))) is not None]

    @cached_property
    def required(self) -> dict[str, None]:
        lists = (part["required"] for part in self.parts if isinstance(part.get("required"), list))
        return dict.fromkeys(key for keys in lists for key in keys)

    @cached_property
    def properties(self) -> dict[str, Node]:
        """Every key that has a name, the required ones first."""
        declared = dict.fromkeys(key for part in self.parts for key in part.get("properties") or ())
        keys = [key for key in declared if key in self.required] + list(self.required) + list(declared)
        self._resolver.spend(len(keys) * len(self.parts) // 8)
        properties = {key: self.member(key) for key in dict.fromkeys(keys)}
        for key, schemas in self._conditional_properties().items():
            if key not in properties:
                properties[key] = self._resolver.node({"anyOf": schemas} if len(schemas) > 1 else schemas[0])
        return properties

    def member(self, key: str) -> Node:
        schemas = []
        for part in self.parts:
            own = [sub for pattern, sub in _patterns(part) if pattern in MATCH_ALL or matches(pattern, key)]
            if key in (part.get("properties") or ()):
                own.insert(0, part["properties"][key])
            schemas += own or _present([part.get("additionalProperties")])
        return self._resolver.node(*schemas)

    @cached_property
    def key_patterns(self) -> list[tuple[str, Node]]:
        pairs = (pair for part in self.parts for pair in _patterns(part))
        return [(pattern, self._resolver.node(sub)) for pattern, sub in pairs if pattern not in MATCH_ALL]

    @cached_property
    def extra(self) -> Node | None:
        """The value of a key that has no name or pattern, if the schema invites such keys."""
        schemas = []
        for part in self.parts:
            for_all = [sub for pattern, sub in _patterns(part) if pattern in MATCH_ALL]
            schemas += for_all or _present([part.get("additionalProperties")])
        schemas = schemas or _present(part.get("unevaluatedProperties") for part in self.parts)
        if not schemas and any(part.get("properties") for part in self.parts):
            return None
        node = self._resolver.node(*schemas)
        return node if node.shapes else None

    @property
    def member_nodes(self) -> list[Node]:
        """The values of all keys: named, matched by a pattern, and other."""
        return [*self.properties.values(), *dict(self.key_patterns).values(), *filter(None, [self.extra])]

    @cached_property
    def prefix(self) -> list[Node]:
        """The leading items of a tuple."""
        length = max((len(_tuple(part)[0]) for part in self.parts), default=0)
        return [self._item(at) for at in range(length)]

    @cached_property
    def items(self) -> Node:
        """Each item after `prefix`."""
        return self._item(len(self.prefix))

    def accepts(self, value: Any, depth: int) -> bool:
        if type_of(value) not in self.types:
            return False
        if self.values is not None:
            return _identity(value) in self._identities
        if isinstance(value, dict):
            return self.required.keys() <= value.keys() and all(
                (self.properties.get(key) or self.member(key)).accepts(item, depth)
                for key, item in value.items()
            )
        if isinstance(value, list):
            prefix = self.prefix
            return all(
                (prefix[at] if at < len(prefix) else self.items).accepts(item, depth)
                for at, item in enumerate(value)
            )
        return True

    @cached_property
    def _identities(self) -> set[object]:
        return set(map(_identity, self.values or ()))

    def _item(self, at: int) -> Node:
        tuples = map(_tuple, self.parts)
        return self._resolver.node(*_present(head[at] if at < len(head) else rest for head, rest in tuples))

    def _conditional_properties(self) -> dict[str, list[Any]]:
        """Keys that only a condition declares. They are optional here, so that they stay reachable."""
        branches = []
        for part in self.parts:
            branches += [part.get("then"), part.get("else")]
            if isinstance(part.get("if"), dict):  # A key that is only tested may hold anything.
                branches.append({"properties": dict.fromkeys(part["if"].get("properties") or (), True)})
            for keyword in ("dependentSchemas", "dependencies"):
                if isinstance(part.get(keyword), dict):
                    branches += part[keyword].values()
        found: dict[str, list[Any]] = {}
        for branch in self._resolver.references.conjuncts(_present(branches)):
            if isinstance(branch, dict):
                for key, sub in (branch.get("properties") or {}).items():
                    found.setdefault(key, []).append(sub)
        return found


def _present(schemas: Iterable[Any]) -> list[Any]:
    return [schema for schema in schemas if isinstance(schema, dict | bool)]


def _patterns(part: Schema) -> Iterable[tuple[str, Any]]:
    return (part.get("patternProperties") or {}).items()


def _tuple(part: Schema) -> tuple[list[Any], Any]:
    if isinstance(part.get("items"), list):
        return part["items"], part.get("additionalItems")
    return part.get("prefixItems") or [], part.get("items")


def _types(parts: list[Schema]) -> frozenset[str]:
    types, stated = ALL_TYPES, False
    for part in parts:
        if names := part.get("type"):
            names = names if isinstance(names, list) else [names]
            types &= _NO_TYPES.union(*(types_named(name or "null") or () for name in names))
            stated = True
    if stated or any("enum" in part or "const" in part for part in parts):
        return types
    # People leave the type out where the other keywords make it plain.
    implied = {"object" for part in parts if "properties" in part}
    implied |= {"array" for part in parts if "items" in part or "prefixItems" in part}
    return frozenset(implied) or types


def _values(parts: list[Schema]) -> list[Any] | None:
    lists = [[part["const"]] for part in parts if "const" in part]
    lists += [part["enum"] for part in parts if part.get("enum") is not None]
    if not lists:
        return None
    values = lists[0]
    for other in lists[1:]:
        allowed = set(map(_identity, other))
        values = [value for value in values if _identity(value) in allowed]
    return values


def _identity(value: Any) -> object:
    """Equal where JSON Schema's values are: 1 equals 1.0 but not true."""
    if isinstance(value, list):
        return "array", tuple(map(_identity, value))
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    return isinstance(value, bool), value


_SHARED = Resolver(References({}), strict=False)
ANYTHING = _SHARED.node()
# Most properties are no more than one of these, so all schemas share them.
_SCALARS = {
    name: Node(_SHARED, [{"type": name}]) for name in ("string", "integer", "number", "boolean", "null")
}
