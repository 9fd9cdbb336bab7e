"""From `Part`s to `Node`s: follow references, multiply out unions, and merge what applies together.

This is where a small schema can cause much work, so every step is paid from a budget. Nodes are
resolved from the root outwards. If the budget runs out, it is the deepest that are relaxed.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.keywords import ALL_TYPES, type_of
from glm_plugin.schema.nodes import ANYTHING, NOTHING, KeyPattern, Node, Shape
from glm_plugin.schema.parts import FALSE, SCALARS, TRUE, UNREAD, Part, Union, path_of
from glm_plugin.schema.pattern_tree import MAX_PATTERN_LENGTH, Tree, read_pattern
from glm_plugin.schema.patterns import MATCH_ALL, matches
from glm_plugin.schema.relaxation import TOO_COSTLY, WHOLE_SCHEMA, Relaxation
from glm_plugin.schema.values import Values

# Unions that meet multiply. Past this many combinations the later union is left unchecked.
_MAX_COMBINATIONS = 256
_STEPS_FOR_A_NODE = 10
_STEPS_FOR_A_SHAPE = 10

_Parts = tuple[Part, ...]
_SCALAR_SHAPES = {part: Shape((part,), types=part.types or ALL_TYPES) for part in SCALARS.values()}
_SHARED_NODES = {
    TRUE: ANYTHING,
    UNREAD: ANYTHING,
    FALSE: NOTHING,
    **{part: Node("", (shape,)) for part, shape in _SCALAR_SHAPES.items()},
}


class Resolver:
    """Makes one node, and one shape, for each set of parts, so a recursive schema has finitely many."""

    def __init__(self, strict: bool, budget: Budget) -> None:
        self.relaxed: list[Relaxation] = []
        self._strict = strict
        self._budget = budget
        self._nodes: dict[frozenset[Part], Node] = {}
        self._unresolved: deque[tuple[Node, _Parts]] = deque()
        self._shapes: dict[_Parts, Shape] = {(): ANYTHING.shapes[0], (UNREAD,): ANYTHING.shapes[0]}
        self._values: dict[tuple[tuple[Values, ...], frozenset[str]], Values] = {}
        self._trees: dict[str, Tree | None] = {}

    def resolve(self, root: Part) -> Node:
        self._budget.grant(_STEPS_FOR_A_NODE)
        resolved = self._node([root])
        while self._unresolved:
            node, parts = self._unresolved.popleft()
            try:
                with self._budget.holding_back(1 / 2):
                    node.shapes = self._shapes_of(parts)
            except OverBudgetError:
                node.shapes = ANYTHING.shapes
                self._relax(node.path, WHOLE_SCHEMA, TOO_COSTLY)
        return resolved

    def _node(self, parts: Sequence[Part]) -> Node:
        """The node for a value that all of `parts` apply to. Its shapes are filled in later."""
        if len(parts) == 1 and parts[0] in _SHARED_NODES:
            return _SHARED_NODES[parts[0]]
        if not parts:
            return ANYTHING
        targets = tuple(map(_without_alias, parts))
        key = frozenset(targets)
        if key not in self._nodes:
            self._budget.spend(_STEPS_FOR_A_NODE + len(parts))
            self._nodes[key] = Node(path_of(targets) or path_of(parts))
            self._unresolved.append((self._nodes[key], targets))
        return self._nodes[key]

    def _shapes_of(self, parts: _Parts) -> tuple[Shape, ...]:
        common = self._with_conjuncts(parts)
        unions = [union for part in common for union in part.unions]
        if unions:
            try:
                with self._budget.holding_back(1 / 2):
                    return self._shapes_for(self._alternatives(common, unions))
            except OverBudgetError:
                self._leave_unchecked(unions)
                common = (*common, UNREAD)
        return () if FALSE in common else self._shapes_for([common])

    def _with_conjuncts(self, parts: Iterable[Part]) -> _Parts:
        """`parts` and all that they pull in through `$ref` and `allOf`, each once."""
        found: dict[Part, None] = {}
        waiting = list(parts)[::-1]
        while waiting:
            if (part := waiting.pop()) not in found:
                self._budget.spend(1 + len(part.conjuncts))
                found[part] = None
                waiting += reversed(part.conjuncts)
        return tuple(found)

    def _alternatives(self, common: _Parts, unions: list[Union]) -> list[_Parts]:
        """One set of parts for each way to pick a branch of every union."""
        done: list[_Parts] = []
        waiting = [(common, unions)]
        while waiting:
            parts, open_unions = waiting.pop()
            if FALSE in parts:
                continue
            if not open_unions:
                done.append(parts)
            elif len(done) + len(waiting) > _MAX_COMBINATIONS:
                self._budget.spend(2 * len(open_unions))
                self._leave_unchecked(open_unions)
                done.append((*parts, UNREAD))
            else:
                known = set(parts)
                for branch in reversed(open_unions[0].branches):
                    self._budget.spend(2 + len(parts) + len(open_unions))
                    new = [part for part in self._with_conjuncts([branch]) if part not in known]
                    inner = [union for part in new for union in part.unions]
                    waiting.append(((*parts, *new), open_unions[1:] + inner))
        return done

    def _leave_unchecked(self, unions: Iterable[Union]) -> None:
        for union in unions:
            self._relax(union.path, union.keyword, TOO_COSTLY)

    def _shapes_for(self, alternatives: list[_Parts]) -> tuple[Shape, ...]:
        constraining = [tuple([part for part in parts if part.has_constraints]) for parts in alternatives]
        shapes = [shape for shape in map(self._shape, constraining) if shape.types]
        if alternatives and not shapes:
            shapes = self._without_contradiction(constraining)
        if any(part.invites_null for parts in alternatives for part in parts):
            shapes.append(_SCALAR_SHAPES[SCALARS["null"]])
        # Whoever uses the node goes through the values of all its shapes.
        self._budget.spend(sum([len(shape.values) for shape in shapes if shape.values]) // 64)
        return tuple(dict.fromkeys(shapes))

    def _without_contradiction(self, alternatives: list[_Parts]) -> list[Shape]:
        """For a schema that no value satisfies: its types without its listed values, or else anything."""
        parts = [part for parts in alternatives for part in parts]
        shapes = [self._new_shape(parts, types, None) for parts in alternatives if (types := _types(parts))]
        if not shapes:
            self._relax(path_of(parts), WHOLE_SCHEMA, "its types contradict each other")
            return list(ANYTHING.shapes)
        for part in parts:
            for keyword in part.listed:
                self._relax(part.path, keyword, "it lists no value that the rest of the schema allows")
        return shapes

    def _shape(self, parts: _Parts) -> Shape:
        if len(parts) == 1 and parts[0] in _SCALAR_SHAPES:
            return _SCALAR_SHAPES[parts[0]]
        if parts not in self._shapes:
            types, values = _types(parts), None
            if lists := tuple([values for part in parts for values in part.listed.values()]):
                values = self._common_values(lists, types)
                types = values.types
            self._shapes[parts] = self._new_shape(parts, types, values)
        return self._shapes[parts]

    def _common_values(self, lists: tuple[Values, ...], types: frozenset[str]) -> Values:
        first, *others = lists
        if not others and first.types <= types:
            return first
        if (lists, types) not in self._values:
            shortest = min(lists, key=lambda values: values.size)
            self._budget.spend(shortest.size * len(lists) // 4)
            self._values[lists, types] = Values(
                value
                for value in shortest
                if type_of(value) in types and all(value in other for other in lists)
            )
        return self._values[lists, types]

    def _new_shape(self, parts: _Parts, types: frozenset[str], values: Values | None) -> Shape:
        self._budget.spend(_STEPS_FOR_A_SHAPE + 2 * len(parts))
        fields: dict[str, Any] = {}
        if "object" in types:
            fields |= self._object_fields(parts)
        if "array" in types:
            fields |= self._array_fields(parts)
        for part in parts if types else ():
            for keyword in part.unenforced:
                self._relax(part.path, keyword, "the grammar cannot express it")
        return Shape(parts, self._strict, types, values, **fields)

    def _array_fields(self, parts: _Parts) -> dict[str, Any]:
        length = max([len(part.prefix or ()) for part in parts])
        self._budget.spend(length * len(parts))
        *prefix, items = (self._node(_present(_item(part, at) for part in parts)) for at in range(length + 1))
        return {"prefix": tuple(prefix), "items": items}

    def _object_fields(self, parts: _Parts) -> dict[str, Any]:
        self._budget.spend(sum([len(p.required) + len(p.properties or ()) for p in parts]) * len(parts))
        required = dict.fromkeys([key for part in parts for key in part.required])
        declared = [key for part in parts for key in part.properties or ()]
        keys = dict.fromkeys([*(key for key in declared if key in required), *required, *declared])

        schemas: dict[str, list[Part]] = {key: [] for key in keys}
        key_patterns, others = [], []
        for part in parts:
            for_every_key: list[Part] = []
            matched: dict[str, list[Part]] = {}
            if part.pattern_properties:
                for_every_key = [sub for text, sub in part.pattern_properties.items() if text in MATCH_ALL]
                patterns, matched = self._key_patterns(part, list(keys))
                key_patterns += patterns
            additional = [part.additional_properties] if part.additional_properties else []
            others += for_every_key or additional
            own = part.properties or {}
            for key, found in schemas.items():
                if key in own:
                    found.append(own[key])
                found += for_every_key
                if key in matched:
                    found += matched[key]
                elif key not in own and not for_every_key:
                    found += additional

        properties = {key: self._node(found) for key, found in schemas.items()}
        for key, branches in self._conditional_properties(parts).items():
            if key not in properties:
                properties[key] = self._node([_any_of(branches)])
        is_partly_unread = UNREAD in parts
        if not others and not is_partly_unread:
            others = _present(part.unevaluated_properties for part in parts)
        return {
            "required": frozenset(required),
            "properties": properties,
            "key_patterns": tuple(key_patterns),
            "other": self._node(others),
            "invites_other_keys": bool(others) or not declared or is_partly_unread,
        }

    def _key_patterns(self, part: Part, keys: list[str]) -> tuple[list[KeyPattern], dict[str, list[Part]]]:
        """The patterns, and for each of `keys` that may match one, the schemas that surely apply."""
        schemas = {
            text: sub for text, sub in (part.pattern_properties or {}).items() if text not in MATCH_ALL
        }
        self._budget.spend(4 * len(part.pattern_properties or ()))
        trees: dict[str, Tree | None] = dict.fromkeys(schemas)
        matched: dict[str, list[Part]] = {}
        matching_no_key = set()
        try:
            with self._budget.holding_back(1 / 2):
                for text in schemas:
                    trees[text] = self._tree(text)
                self._budget.spend(len(schemas) * len(keys))
                for text, tree in trees.items():
                    hits = [key for key in keys if tree is None or matches(tree, key, self._budget)]
                    for key in hits:
                        matched.setdefault(key, []).append(TRUE if tree is None else schemas[text])
                    if not hits:
                        matching_no_key.add(text)
        except OverBudgetError:
            self._relax(part.path, "patternProperties", TOO_COSTLY)
            matched = {key: matched.get(key, []) for key in keys}
        patterns = [
            KeyPattern(part.path, trees[text], self._node([sub]), text not in matching_no_key)
            for text, sub in schemas.items()
        ]
        return patterns, matched

    def _tree(self, pattern: str) -> Tree | None:
        if pattern not in self._trees:
            self._budget.spend(20 + 6 * min(len(pattern), MAX_PATTERN_LENGTH))
            self._trees[pattern] = read_pattern(pattern)
        return self._trees[pattern]

    def _conditional_properties(self, parts: _Parts) -> dict[str, list[Part]]:
        """Keys that only a condition declares. They are optional here, so that they stay reachable."""
        found: dict[str, list[Part]] = {}
        for part in parts:
            self._budget.spend(len(part.consequences))
            for branch in self._with_conjuncts(part.consequences) if part.consequences else ():
                self._budget.spend(2 * len(branch.properties or ()))
                for key, sub in (branch.properties or {}).items():
                    found.setdefault(key, []).append(sub)
            if part.condition and (tested := part.condition.properties):
                self._budget.spend(2 * len(tested))
                for key in tested:  # A key that is tested may hold anything.
                    found.setdefault(key, []).append(TRUE)
        return found

    def _relax(self, path: str, keyword: str, reason: str) -> None:
        self.relaxed.append(Relaxation(path, keyword, reason))


def _without_alias(part: Part) -> Part:
    """The target of a `$ref` that has only annotations beside it, so that all its uses share a node."""
    is_alias = len(part.conjuncts) == 1 and not (part.has_constraints or part.unions or part.invites_null)
    return part.conjuncts[0] if is_alias else part


def _present(parts: Iterable[Part | None]) -> list[Part]:
    return [part for part in parts if part is not None]


def _item(part: Part, at: int) -> Part | None:
    return part.prefix[at] if part.prefix and at < len(part.prefix) else part.items


def _any_of(branches: list[Part]) -> Part:
    if len(branches) == 1:
        return branches[0]
    part = Part(path_of(branches))
    part.unions = [Union(part.path, WHOLE_SCHEMA, branches)]
    return part


def _types(parts: _Parts) -> frozenset[str]:
    stated = [part.types for part in parts if part.types is not None]
    if stated or any(part.listed for part in parts):
        return ALL_TYPES.intersection(*stated) if len(stated) != 1 else stated[0]
    # People leave the type out where the other keywords make it plain.
    implied = {"object" for part in parts if part.properties is not None}
    implied |= {"array" for part in parts if part.items is not None or part.prefix is not None}
    return frozenset(implied) or ALL_TYPES
