"""The members of an object, whether they are a call's arguments or JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from glm_plugin.grammar.key_order import Member, any_order
from glm_plugin.grammar.patterns import Ranges, translate
from glm_plugin.grammar.rules import Rules
from glm_plugin.schema.nodes import ANYTHING, KeyPattern, Node, Shape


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
        self.rules.relaxed |= node.relaxed
        return node

    def members(self, shape: Shape) -> str | None:
        """A rule for one or more members, or None if the object is always empty."""
        required, optional, extras = [], [], []
        for key, node in shape.properties.items():
            if key in shape.required:
                required.append(self.member(self.named_key(key), self.usable(node)))
            elif node.shapes:
                optional.append(self.member(self.named_key(key), self.usable(node)))
        for pattern in shape.key_patterns:
            if pattern.node.shapes:
                extras.append(self.member(self._key_for(pattern, shape), self.usable(pattern.node)))
        if shape.extra is not None:
            self.rules.relaxed |= bool(shape.key_patterns)
            extras.append(self.member(self.other_key(shape.properties), self.usable(shape.extra)))
        return any_order(self.rules, required, optional, extras)

    def _key_for(self, pattern: KeyPattern, shape: Shape) -> str:
        translation = pattern.tree and translate(pattern.tree, self.special_in_keys)
        if translation and translation.plain and not pattern.may_match_a_named_key:
            self.rules.relaxed |= len(shape.key_patterns) > 1
            return self.matching_key(translation.plain)
        self.rules.relaxed = True
        return self.other_key(shape.properties)
