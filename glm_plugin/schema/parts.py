"""One subschema as the client wrote it, with only the keywords that were read and that matter."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from glm_plugin.schema.keywords import types_named
from glm_plugin.schema.values import Values


class Union(NamedTuple):
    path: str
    keyword: str
    branches: Sequence["Part"]


class Part:
    """`reader.py` sets what a subschema says. The defaults here stand for saying nothing."""

    # Other schemas that apply to the same value.
    conjuncts: Sequence["Part"] = ()
    """From `$ref` and `allOf`."""
    unions: Sequence[Union] = ()
    invites_null = False

    has_constraints = False
    """Whether any of the following is set."""
    types: frozenset[str] | None = None
    listed: Mapping[str, Values] = {}
    """Under `const` and `enum`."""
    required: Sequence[str] = ()
    properties: Mapping[str, "Part"] | None = None
    pattern_properties: Mapping[str, "Part"] | None = None
    additional_properties: "Part | None" = None
    unevaluated_properties: "Part | None" = None
    prefix: Sequence["Part"] | None = None
    items: "Part | None" = None
    """Each item after `prefix`."""
    condition: "Part | None" = None
    consequences: Sequence["Part"] = ()
    """From `then`, `else` and `dependentSchemas`. They only supply the names and types of keys."""
    bounds: Mapping[str, Any] = {}
    """A strict tool's ranges, lengths, `pattern` and `format`, by keyword."""
    unenforced: Sequence[str] = ()

    def __init__(self, path: str) -> None:
        self.path = path


def path_of(parts: Iterable[Part]) -> str:
    """The first path that there is. The root and the shared parts below have none."""
    return next((part.path for part in parts if part.path), "")


def of_type(name: str) -> Part:
    part = Part("")
    part.types, part.has_constraints = types_named(name), True
    return part


TRUE = Part("")
FALSE = Part("")
UNREAD = Part("")
"""Stands for a schema that could not be read. It may have declared any key, so it opens an object."""
UNREAD.has_constraints = True
SCALARS = {name: of_type(name) for name in ("string", "integer", "number", "boolean", "null")}
"""Most properties say no more than one of these, so all schemas share them."""
