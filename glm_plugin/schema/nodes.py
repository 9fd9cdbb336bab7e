"""The resolved view of a schema: each value is one of a few flat shapes.

Requests share these through a cache, so nothing here changes once `resolver.py` has built it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.keywords import ALL_TYPES, type_of
from glm_plugin.schema.parts import Part, path_of
from glm_plugin.schema.pattern_tree import Tree
from glm_plugin.schema.patterns import matches
from glm_plugin.schema.values import Values

_STEPS_FOR_A_VALUE = 20_000


class Node:
    """What one value must satisfy. Nodes form a cycle where the schema is recursive."""

    __slots__ = ("path", "shapes")

    def __init__(self, path: str = "", shapes: tuple["Shape", ...] = ()) -> None:
        self.path = path
        self.shapes = shapes
        """The alternatives. There are none only where the schema is `false`."""

    @property
    def takes_any_string(self) -> bool:
        return any(shape.takes_any_string for shape in self.shapes)

    def accepts(self, value: object, depth: int = 4) -> bool:
        """Whether types, enums and required keys fit, down to `depth` and as far as a budget reaches."""
        try:
            return _fits_node(self, value, depth, Budget(_STEPS_FOR_A_VALUE))
        except OverBudgetError:
            return True


ANYTHING = Node()
NOTHING = Node()


class KeyPattern(NamedTuple):
    """One entry of `patternProperties`."""

    path: str
    """Of the object."""
    tree: Tree | None
    """None if the pattern cannot be read."""
    node: Node
    may_match_a_named_key: bool


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """Schemas that apply together, with no reference or union left in them."""

    parts: Sequence[Part] = ()
    strict: bool = False
    types: frozenset[str] = ALL_TYPES
    values: Values | None = None
    """The only values allowed, if `enum` or `const` lists them."""

    required: frozenset[str] = frozenset()
    properties: Mapping[str, Node] = field(default_factory=dict)
    """Every key that has a name, the required ones first."""
    key_patterns: Sequence[KeyPattern] = ()
    other: Node = ANYTHING
    """The value of a key that has no name and matches no pattern."""
    invites_other_keys: bool = True
    """JSON Schema allows such keys unless it forbids them, but a model that writes one has slipped."""

    prefix: Sequence[Node] = ()
    """The leading items of a tuple."""
    items: Node = ANYTHING
    """Each item after `prefix`."""

    @property
    def path(self) -> str:
        return path_of(self.parts)

    @property
    def takes_any_string(self) -> bool:
        """Apart from a strict tool's bounds."""
        return "string" in self.types and self.values is None

    @property
    def extra(self) -> Node | None:
        """`other`, if a call is meant to have such keys."""
        return self.other if self.invites_other_keys and self.other.shapes else None

    @property
    def member_nodes(self) -> list[Node]:
        """The values of all keys: named, matched by a pattern, and other."""
        return [*self.properties.values(), *(pattern.node for pattern in self.key_patterns), self.other]

    def bounds(self, keyword: str) -> list[Any]:
        """What each part says for one of a strict tool's bounds."""
        return [part.bounds[keyword] for part in self.parts if keyword in part.bounds]

    def members(self, key: str, budget: Budget) -> list[Node]:
        """The schemas that the value of `key` may follow: one, unless a pattern cannot be read."""
        if key in self.properties:
            return [self.properties[key]]
        budget.spend(len(self.key_patterns))
        matching = [p.node for p in self.key_patterns if p.tree is not None and matches(p.tree, key, budget)]
        if matching:
            return [min(matching, key=_count_types)]
        unreadable = [pattern.node for pattern in self.key_patterns if pattern.tree is None]
        if unreadable and self.other is ANYTHING:
            return unreadable
        return [*unreadable, self.other]


ANYTHING.shapes = (Shape(),)


def _count_types(node: Node) -> int:
    return len({name for shape in node.shapes for name in shape.types})


def _fits_node(node: Node, value: object, depth: int, budget: Budget) -> bool:
    return depth == 0 or any(_fits_shape(shape, value, depth - 1, budget) for shape in node.shapes)


def _fits_shape(shape: Shape, value: Any, depth: int, budget: Budget) -> bool:
    budget.spend(1 + len(shape.required) // 16)
    if type_of(value) not in shape.types:
        return False
    if shape.values is not None:
        budget.spend(len(value) if isinstance(value, list | dict) else 0)
        return value in shape.values
    if depth == 0:
        return not isinstance(value, dict) or shape.required <= value.keys()
    if isinstance(value, dict):
        return shape.required <= value.keys() and all(
            any(_fits_node(node, item, depth, budget) for node in shape.members(key, budget))
            for key, item in value.items()
        )
    if isinstance(value, list):
        prefix = shape.prefix
        return all(
            _fits_node(prefix[at] if at < len(prefix) else shape.items, item, depth, budget)
            for at, item in enumerate(value)
        )
    return True
