"""The record of a part of a schema that is not checked."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Relaxation:
    """A keyword that calls are not held to. `tool` and `path` hold the client's text."""

    path: str
    """A JSON pointer into the tool's schema, to the subschema that has the keyword."""
    keyword: str
    """One of JSON Schema's keywords, or `name` or `parameters` for the tool as a whole."""
    reason: str
    is_malformed: bool = False
    """The keyword is wrong, where otherwise it is right but cannot be enforced."""
    tool: str = ""
    """Filled in for each request, since tools with the same schema share one reading of it."""
