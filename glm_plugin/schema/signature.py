"""What the parser asks about a tool's arguments."""

from collections.abc import Collection, Sequence

from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.fields import Field
from glm_plugin.schema.nodes import ANYTHING, Node, Shape

_UNTYPED = Field([ANYTHING])
_STEPS_FOR_A_KEY = 2000
# A field copies the strings of its enums, so keeping every field could outgrow the cache's size.
_MAX_WORDS_KEPT = 32


class Signature:
    """The argument lists that a call may follow: one, unless the parameters are a union."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        self.keys = {key: None for shape in shapes for key in shape.properties}
        self.is_open = any(shape.extra or shape.key_patterns for shape in shapes)
        self._fields: dict[str, Field] = {}
        """Only saves time. A field depends on nothing but its key."""

    def field(self, key: str) -> Field:
        field = self._fields.get(key)
        if field is None:
            nodes = self._nodes_of(key)
            field = Field(nodes) if nodes else _UNTYPED
            if key in self.keys and len(field.words) <= _MAX_WORDS_KEPT:
                self._fields[key] = field
        return field

    def _nodes_of(self, key: str) -> list[Node]:
        budget = Budget(_STEPS_FOR_A_KEY)
        declaring = (s for s in self.shapes if key in s.properties or s.extra or s.key_patterns)
        try:
            nodes = dict.fromkeys(node for shape in declaring for node in shape.members(key, budget))
        except OverBudgetError:
            return []
        return [node for node in nodes if node.shapes]

    def is_satisfied_by(self, written: Collection[str]) -> bool:
        return any(all(key in written for key in shape.required) for shape in self.shapes)


UNDECLARED = Signature(ANYTHING.shapes)
