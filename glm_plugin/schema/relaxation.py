"""The record of a part of a schema that is not checked."""

from dataclasses import dataclass

WHOLE_SCHEMA = "schema"
"""Stands for all the keywords of a subschema, and of those within it."""
TOO_COSTLY = "checking it would cost more than a request may"


@dataclass(frozen=True, slots=True)
class Relaxation:
    """A keyword that calls are not held to. `tool` and `path` hold the client's text."""

    path: str
    """A JSON pointer into the tool's schema, to the subschema that has the keyword."""
    keyword: str
    """One of JSON Schema's keywords, `schema` for all of them, or `name` for the tool's name."""
    reason: str
    is_malformed: bool = False
    """The keyword is wrong, where otherwise it is right but cannot be enforced."""
    tool: str = ""
    """Filled in for each request, since tools with the same schema share one reading of it."""
