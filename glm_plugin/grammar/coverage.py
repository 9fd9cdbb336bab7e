"""What the grammar does with each keyword of one tool's schema."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.patterns import FORMATS
from glm_plugin.grammar.tag import tag_for
from glm_plugin.schema.keywords import (
    BOUNDS,
    COMBINATORS,
    EXCLUSIVE_BOUNDS,
    NEVER_ENFORCED_BOUNDS,
    Schema,
    located_subschemas,
    subschemas,
)
from glm_plugin.schema.reader import MAX_PATH_LENGTH
from glm_plugin.schema.references import References
from glm_plugin.schema.relaxation import WHOLE_SCHEMA, Relaxation
from glm_plugin.schema.toolset import Tool, Toolset

_APPLIED_SUBSCHEMAS = COMBINATORS | {
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties"),
    *("items", "prefixItems", "additionalItems"),
}
_ENFORCED = _APPLIED_SUBSCHEMAS | {"type", "enum", "const", "required", "$ref"}
_ENFORCED_IF_STRICT = BOUNDS | EXCLUSIVE_BOUNDS | {"pattern", "format"}
# These are too common, and too nearly enforced, to be counted as relaxed on a server.
_READ_AS_ANOTHER = {"oneOf": "anyOf", "unevaluatedProperties": "additionalProperties"}


class Status(StrEnum):
    MALFORMED = "malformed"
    RELAXED = "relaxed"
    FREE = "free"
    """Left unchecked on purpose, as bounds are without `strict`."""
    ENFORCED = "enforced"


class Verdict(NamedTuple):
    path: str
    keyword: str
    status: Status
    reason: str = ""


def coverage(tool: Tool) -> list[Verdict]:
    """For the tool alone in a request. Raises `SchemaError` only if it is past a limit."""
    name, schema, is_strict = tool
    # Were it marked as the client's strict tool, its first fault would hide the others.
    tools = Toolset([(name, schema, False)], all_strict=is_strict)
    relaxed = tag_for(tools, Choice(), None).relaxed
    verdicts = [
        Verdict(
            each.path, each.keyword, Status.MALFORMED if each.is_malformed else Status.RELAXED, each.reason
        )
        for each in relaxed
    ]
    if isinstance(schema, dict) and not tools.name_faults:
        verdicts += _of_other_keywords(schema, is_strict, relaxed)
    return sorted(verdicts, key=lambda verdict: (verdict.path, verdict.keyword))


def _of_other_keywords(root: Schema, is_strict: bool, relaxed: tuple[Relaxation, ...]) -> Iterator[Verdict]:
    """Goes through the subschemas that the grammar applies, and passes over what is in `relaxed`."""
    relaxed_at: dict[str, dict[str, Relaxation]] = defaultdict(dict)
    for each in relaxed:
        relaxed_at[each.path][each.keyword] = each
    paths = {id(sub): path for path, sub in located_subschemas(root)}
    references = References(root)
    waiting, seen = [("", root)], set()
    while waiting:
        path, schema = waiting.pop()
        here = relaxed_at[path[:MAX_PATH_LENGTH]]
        if id(schema) in seen or WHOLE_SCHEMA in here:
            continue
        seen.add(id(schema))
        for keyword, value in schema.items():
            is_set = value is not None or keyword == "const"
            if is_set and keyword not in here and (status := _status(schema, keyword, is_strict)):
                yield Verdict(path, keyword, *status)
        for step, sub in subschemas(schema):
            keyword = step.partition("/")[0]
            # Of a malformed keyword, the subschemas that can be read still count.
            if keyword in _APPLIED_SUBSCHEMAS and (keyword not in here or here[keyword].is_malformed):
                waiting.append((f"{path}/{step}", sub))
        if "$ref" in schema and isinstance(target := references.target(schema), dict):
            waiting.append((paths.get(id(target), schema["$ref"].partition("#")[2]), target))


def _status(schema: Schema, keyword: str, is_strict: bool) -> tuple[Status, str] | None:
    """None for an annotation."""
    if keyword in _READ_AS_ANOTHER:
        return Status.RELAXED, f"it is read as {_READ_AS_ANOTHER[keyword]}"
    if keyword == "required" and (undeclared := _undeclared_required_keys(schema)):
        return Status.ENFORCED, f"{undeclared[0]!a:.80} is not among the properties beside it"
    if keyword in _ENFORCED:
        return Status.ENFORCED, ""
    if keyword == "format" and str(schema[keyword]) not in FORMATS:
        return Status.FREE, "the grammar does not know this format"
    if keyword in _ENFORCED_IF_STRICT:
        return (Status.ENFORCED, "") if is_strict else (Status.FREE, "only a strict tool is held to it")
    if keyword in NEVER_ENFORCED_BOUNDS and not is_strict:
        return Status.FREE, "not even a strict tool is held to it"
    return None


def _undeclared_required_keys(schema: Schema) -> list[str]:
    """Such a key is often a misspelling, and every call then has to write it."""
    required, properties = schema["required"], schema.get("properties")
    if not isinstance(required, list) or not isinstance(properties, dict):
        return []
    return [key for key in required if isinstance(key, str) and key not in properties]
