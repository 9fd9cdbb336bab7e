"""The members of an object, whether they are a call's arguments or JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from glm_plugin.grammar.key_order import Member, any_order
from glm_plugin.grammar.patterns import Ranges, translate
from glm_plugin.grammar.rules import Rules
from glm_plugin.schema.nodes import ANYTHING, Node, Shape
from glm_plugin.schema.patterns import matches

_NEVER_ENFORCED = frozenset(
    {"not", "if", "dependentRequired", "dependentSchemas", "dependencies", "propertyNames", "$dynamicRef"}
)
_NOT_ENFORCED_IF_STRICT = _NEVER_ENFORCED.union(
    {"multipleOf", "unevaluatedItems", "uniqueItems", "contains", "minProperties", "maxProperties"}
)
_SAYS_NOTHING = (("uniqueItems", False), ("propertyNames", {"type": "string"}))


class MemberWriter(ABC):
    """Subclasses say how a key and a value are spelled."""

    special_in_keys: Ranges

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.endless: set[Node] = set()

    @abstractmethod
    def named_key(self, key: str) -> str: ...

    @abstractmethod
    def matching_key(self, pattern: str) -> str: ...

    @abstractmethod
    def other_key(self, declared: Iterable[str]) -> str: ...

    @abstractmethod
    def member(self, key: str, node: Node) -> Member: ...

    def usable(self, node: Node) -> Node:
        """`node`, or any value where it has none that could be written."""
        if not node.shapes or node in self.endless:
            self.rules.relaxed = True
            return ANYTHING
        self.rules.relaxed |= node.relaxed or any(map(_has_unenforced_keyword, node.shapes))
        return node

    def members(self, shape: Shape) -> str | None:
        """A rule for one or more members, or None if the object is always empty."""
        required, optional, extras = [], [], []
        for key, node in shape.properties.items():
            if key in shape.required:
                required.append(self.member(self.named_key(key), self.usable(node)))
            elif node.shapes:
                optional.append(self.member(self.named_key(key), self.usable(node)))
        for pattern, node in shape.key_patterns:
            if node.shapes:
                extras.append(self.member(self._key_for(pattern, shape), self.usable(node)))
        if shape.extra is not None:
            self.rules.relaxed |= bool(shape.key_patterns)
            extras.append(self.member(self.other_key(shape.properties), self.usable(shape.extra)))
        return any_order(self.rules, required, optional, extras)

    def _key_for(self, pattern: str, shape: Shape) -> str:
        translation = translate(pattern, self.special_in_keys)
        if translation and translation.plain and not any(matches(pattern, key) for key in shape.properties):
            self.rules.relaxed |= len(shape.key_patterns) > 1
            return self.matching_key(translation.plain)
        self.rules.relaxed = True
        return self.other_key(shape.properties)


def _has_unenforced_keyword(shape: Shape) -> bool:
    for part in shape.parts:
        for key in (_NOT_ENFORCED_IF_STRICT if shape.strict else _NEVER_ENFORCED).intersection(part):
            if (key, part[key]) not in _SAYS_NOTHING:
                return True
    return False
