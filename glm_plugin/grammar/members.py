"""The members of an object, whether they are a call's arguments or JSON."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

from glm_plugin.grammar import costs
from glm_plugin.grammar.costs import Cost
from glm_plugin.grammar.key_order import Member, any_order
from glm_plugin.grammar.patterns import cost_of, translate
from glm_plugin.grammar.rules import Rules
from glm_plugin.schema.nodes import ANYTHING, KeyPattern, Node, Shape
from glm_plugin.schema.pattern_tree import Ranges
from glm_plugin.schema.relaxation import TOO_COSTLY, WHOLE_SCHEMA
from glm_plugin.schema.values import Values

Listed = tuple[Values, ...]
# For each rule that it has entered, a matcher keeps a byte for every state of the grammar. It enters
# the rules of all optional keys at once, so ten thousand of them would take gigabytes.
MAX_WIDTH = 2000


class MemberWriter(ABC):
    """Decides which keys an object gets, within the budget. Subclasses say how they are spelled."""

    special_in_keys: ClassVar[Ranges]
    """The characters that an undeclared key cannot hold."""
    spellings: ClassVar[int]
    """How many literals a key or a listed value takes."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.endless: set[Node] = set()
        self._usable: dict[Node, Node] = {}

    @abstractmethod
    def named_key(self, key: str) -> str: ...

    @abstractmethod
    def matching_key(self, pattern: str) -> str: ...

    @abstractmethod
    def other_key(self, declared: Collection[str]) -> str: ...

    @abstractmethod
    def member(self, key: str, node: Node) -> Member:
        """`key` is from one of the three methods above."""

    def members(self, shape: Shape) -> str | None:
        """A rule for one or more members, or None if the object is always empty."""
        required = [key for key in shape.properties if key in shape.required]
        optional = [
            key for key, node in shape.properties.items() if node.shapes and key not in shape.required
        ]
        patterns = [pattern for pattern in shape.key_patterns if pattern.node.shapes]
        if not self._pay_for_keys(required, further_rules=2 * len(required)):
            self.rules.relax(shape.path, WHOLE_SCHEMA, TOO_COSTLY)
            return any_order(self.rules, [], [], [self.member(self.other_key(()), ANYTHING)])
        required_members = [self._named_member(shape, key) for key in required]
        is_too_wide = len(optional) + len(patterns) > MAX_WIDTH
        if is_too_wide or not self._pay_for_keys(optional, further_rules=4 * len(patterns)):
            self.rules.relax(shape.path, "properties", f"only the required ones are checked: {TOO_COSTLY}")
            anything_else = self.member(self._key_other_than(required, shape), ANYTHING)
            return any_order(self.rules, required_members, [], [anything_else])
        optional_members = [self._named_member(shape, key) for key in optional]
        return any_order(
            self.rules, required_members, optional_members, self._unnamed_members(shape, patterns)
        )

    def usable(self, node: Node) -> Node:
        """`node`, or one that allows more where it has no value that could be written or afforded."""
        if node not in self._usable:
            self._usable[node] = self._relaxed_as_needed(node)
        return self._usable[node]

    def _relaxed_as_needed(self, node: Node) -> Node:
        if node in self.endless:
            self.rules.relax(node.path, WHOLE_SCHEMA, "it requires itself without end")
            return ANYTHING
        if len(node.shapes) > 1 and not self.rules.account.pay(costs.of_rules(len(node.shapes))):
            self.rules.relax(node.path, WHOLE_SCHEMA, TOO_COSTLY)
            return ANYTHING
        listed = listed_in(node)
        if not listed:
            return node
        # Whatever is not a string is JSON, even as an argument.
        spellings = self.spellings if all(values.types == {"string"} for values in listed) else 2
        if self.rules.account.pay(costs.of_values(listed, spellings), once_for=(listed, self)):
            return node
        for part in (part for shape in node.shapes for part in shape.parts):
            for keyword in part.listed:
                self.rules.relax(part.path, keyword, f"only the type is checked: {TOO_COSTLY}")
        types = frozenset(name for values in listed for name in values.types)
        by_type = Shape(types=types | {"integer"} if "number" in types else types)
        return Node(node.path, (by_type, *(shape for shape in node.shapes if shape.values is None)))

    def _pay_for_keys(self, keys: list[str], further_rules: int) -> bool:
        cost = costs.of_keys(keys, self.spellings)
        steps, rules = cost.steps + further_rules * costs.RULE, cost.rules + further_rules
        return self.rules.account.pay(Cost(steps, rules, cost.states))

    def _named_member(self, shape: Shape, key: str) -> Member:
        node = shape.properties[key]
        if not node.shapes:
            self.rules.relax(shape.path, "properties", f"{key[:80]!r} is required, but may have no value")
            node = ANYTHING
        return self.member(self.named_key(key), self.usable(node))

    def _unnamed_members(self, shape: Shape, patterns: list[KeyPattern]) -> list[Member]:
        if not patterns and shape.extra is None:
            return []
        keyed = [(self._key_for(pattern, shape), pattern.node) for pattern in patterns]
        if shape.extra is not None:
            keyed.append((None, shape.extra))
        needs_other_key = any(key is None for key, _ in keyed)
        other_key = self._key_other_than(shape.properties, shape) if needs_other_key else ""
        return [self.member(key or other_key, self.usable(node)) for key, node in keyed]

    def _key_for(self, pattern: KeyPattern, shape: Shape) -> str | None:
        """None where any undeclared key has to stand in for the pattern."""
        reason = None
        key = None
        if pattern.tree is None:
            reason = "a pattern cannot be read, so its keys are not checked"
        elif pattern.may_match_a_named_key:
            reason = "a pattern may match a declared key, so its keys are not checked"
        else:
            keys = translate(pattern.tree, self.special_in_keys).plain
            if keys and keys.text and self.rules.account.pay(cost_of([keys]), once_for=(keys.text, self)):
                key = self.matching_key(keys.text)
            else:
                reason = f"a pattern's keys are not checked: {TOO_COSTLY}"
        if reason is None and (len(shape.key_patterns) > 1 or shape.extra is not None):
            reason = "a key may have the value of any pattern that it matches, or of additionalProperties"
        if reason is not None:
            self.rules.relax(pattern.path, "patternProperties", reason)
        return key

    def _key_other_than(self, declared: Collection[str], shape: Shape) -> str:
        if self.rules.account.pay_for_refinement(costs.of_trie(declared), once_for=(tuple(declared), self)):
            return self.other_key(declared)
        reason = f"a declared key may also be written as an undeclared one: {TOO_COSTLY}"
        self.rules.relax(shape.path, "additionalProperties", reason)
        return self.other_key(())


def listed_in(node: Node) -> Listed:
    """The values that the node's shapes list. Many nodes may have the same."""
    return tuple([shape.values for shape in node.shapes if shape.values is not None])


def words_in(listed: Listed) -> list[str]:
    return [value for values in listed for value in values if isinstance(value, str)]
