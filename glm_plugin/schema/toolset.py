"""The tools of one request."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from glm_plugin.schema.budget import ALWAYS_COUNTED_BYTES, most_counted_size
from glm_plugin.schema.definitions import (
    OBJECT,
    ToolDefinition,
    fields_of,
    function_tools,
    is_namespace,
    schema_key,
    with_fields,
)
from glm_plugin.schema.limits import (
    MAX_NAME_BYTES,
    MAX_NAME_LENGTH,
    MAX_TOOLS,
    MAX_TOOLSET_BYTES,
    SchemaError,
)
from glm_plugin.schema.order import reorder
from glm_plugin.schema.parameters import HOLDS_MARKER, Parameters, encode, holds_marker, read_parameters
from glm_plugin.schema.relaxation import WHOLE_SCHEMA, Relaxation
from glm_plugin.schema.signature import UNDECLARED, Signature
from glm_plugin.schema.values import can_be_written

__all__ = ["Tool", "ToolDefinition", "Toolset", "reorder_tools"]

Tool = tuple[str, object, bool]
"""Name, parameters and whether the client marked it strict."""

# A schema that its own steps do not cover is read again with extra ones, until the request has spent
# its spare steps. The extra is a fixed amount, so that the result can be cached for other requests.
_EXTRA_STEPS = 150_000
_SPARE_STEPS = 100_000
_HUGE_SIZE = 600_000


class Toolset:
    """Cheap to build: a schema is read only when a call or a grammar needs it."""

    def __init__(self, tools: Iterable[Tool] = (), all_strict: bool = False) -> None:
        """With `all_strict`, every tool's bounds hold, but its faults still refuse no request."""
        self._tools = list(tools)
        self.all_strict = all_strict
        self.names = {tool[0]: tool for tool in self._tools}
        self._signatures: dict[str, Signature] = {}

    @classmethod
    def from_definitions(cls, definitions: Iterable[ToolDefinition] | None) -> "Toolset":
        """Tools as Chat Completions, Responses, Messages or MCP write them."""
        return cls(map(_read_definition, function_tools(definitions)))

    @cached_property
    def readings(self) -> list[tuple[str, Parameters]]:
        """Each tool with its parameters. Raises `SchemaError` only for a request past a limit."""
        readings, spare_steps = [], _SPARE_STEPS
        sources = _sources_within_limits(self._tools)
        most_counted = most_counted_size(list(map(len, sources)))
        for (name, _, strict), source in zip(self._tools, sources, strict=True):
            try:
                parameters = read_parameters(source, strict or self.all_strict, most_counted)
            except SchemaError as error:
                raise error.in_tool(name) from None
            # A huge schema would gain little for the cost of a second reading.
            if parameters.ran_out and parameters.counted_size < _HUGE_SIZE and spare_steps > 0:
                parameters = read_parameters(source, strict or self.all_strict, most_counted, _EXTRA_STEPS)
                spare_steps -= parameters.steps
            readings.append((name, parameters))
        return readings

    @cached_property
    def checked(self) -> list[tuple[str, Parameters]]:
        """The `readings` of the tools that a call can name. Also raises for a malformed strict tool."""
        readings, name_faults = self.readings, {fault.tool: fault for fault in self.name_faults}
        for (name, _, strict), (_, parameters) in zip(self._tools, readings, strict=True):
            if strict and (fault := name_faults.get(name) or parameters.fault):
                raise SchemaError(_describe(fault)).in_tool(name)
        return [reading for reading in readings if reading[0] not in name_faults] if name_faults else readings

    @cached_property
    def name_faults(self) -> list[Relaxation]:
        """For each tool that no call can name, the reason."""
        return [fault for name in self.names if not name.isidentifier() and (fault := _fault_of_name(name))]

    def __iter__(self) -> Iterator[Tool]:
        """The tools as they were given, namesakes included."""
        return iter(self._tools)

    @property
    def has_strict(self) -> bool:
        return any(strict or self.all_strict for _, _, strict in self._tools)

    @cached_property
    def odd_initials(self) -> str:
        """The first characters of names that could be taken for the start of prose."""
        initials = {name[:1] for name in self.names}
        odd = (c for c in initials if not (c.isascii() and (c.isalnum() or c == "_")))
        return "".join(sorted(filter(can_be_written, odd)))

    def signature(self, name: str) -> Signature:
        """Never raises: the request was checked before the model ran, if it was checked at all."""
        signature = self._signatures.get(name)
        if signature is None:
            if name not in self.names:
                return UNDECLARED
            try:
                signature = self._signatures[name] = self._read_signature(name)
            except SchemaError:
                return UNDECLARED
        return signature

    def _read_signature(self, name: str) -> Signature:
        # Where all tools have been read, a schema too large for the cache must not be read again.
        if "readings" not in vars(self) and len(self.names) == len(self._tools):
            _, schema, strict = self.names[name]
            parameters = read_parameters(encode(schema), strict or self.all_strict, ALWAYS_COUNTED_BYTES)
            if not parameters.ran_out:  # Then the other tools have no bearing on it.
                return parameters.signature
        namesakes = [parameters.signature for other, parameters in self.readings if other == name]
        if len(namesakes) == 1:
            return namesakes[0]
        return Signature(list(dict.fromkeys(shape for namesake in namesakes for shape in namesake.shapes)))


def _fault_of_name(name: str) -> Relaxation | None:
    if not name.strip():
        reason = "must not be blank"
    elif holds_marker(name):
        reason = HOLDS_MARKER
    elif not can_be_written(name):
        reason = "holds a lone surrogate, which no call can write"
    else:
        return None
    return Relaxation("", "name", reason, is_malformed=True, tool=name)


def reorder_tools(definitions: Iterable[ToolDefinition] | None) -> list[dict[str, Any]]:
    """The tools in the same form, with required properties first. The result is the caller's to edit.

    A malformed tool is reordered as far as it can be. Raises `SchemaError` only past a limit.
    """
    return [_deep_copy(definition) for definition in in_prompt_order(definitions)]


def in_prompt_order(definitions: Iterable[ToolDefinition] | None) -> list[Any]:
    """`reorder_tools` for a caller that only reads the result, which shares parts with the argument."""
    seen: list[Tool] = []
    ordered = [_reordered(definition, seen) for definition in definitions or ()]
    _sources_within_limits(seen)
    return ordered


def _reordered(definition: Any, seen: list[Tool]) -> Any:
    fields = fields_of(definition) if isinstance(definition, OBJECT) else None
    if not isinstance(fields, OBJECT):
        return definition
    if "tools" in definition and is_namespace(definition):
        return {**definition, "tools": [_reordered(member, seen) for member in definition["tools"]]}
    name, key = str(fields.get("name")), schema_key(fields)
    seen.append((name, fields.get(key), False))
    if key not in fields:
        return definition
    try:
        return with_fields(definition, {**fields, key: reorder(fields[key])})
    except SchemaError as error:
        raise error.in_tool(name) from None


def _deep_copy(value: Any) -> Any:
    """Five times as fast as `copy.deepcopy`, for JSON."""
    if isinstance(value, dict):
        return {key: item if type(item) is str else _deep_copy(item) for key, item in value.items()}
    return [_deep_copy(item) for item in value] if isinstance(value, list) else value


def _sources_within_limits(tools: list[Tool]) -> list[bytes]:
    if len(tools) > MAX_TOOLS:
        raise SchemaError(f"the request has {len(tools)} tools; the limit is {MAX_TOOLS}.")
    sources, size = [], 0
    for name, schema, _ in tools:
        try:
            if len(name) > MAX_NAME_LENGTH:
                raise SchemaError(f"the name is longer than the limit of {MAX_NAME_LENGTH} characters.")
            source = encode(schema)
        except SchemaError as error:
            raise error.in_tool(name) from None
        sources.append(source)
        size += len(source)
        if size > MAX_TOOLSET_BYTES:
            raise SchemaError(f"the tools' schemas exceed the limit of {MAX_TOOLSET_BYTES} bytes in all.")
    if size_of_names(name for name, _, _ in tools) > MAX_NAME_BYTES:
        raise SchemaError(f"the tools' names exceed the limit of {MAX_NAME_BYTES} bytes in all.")
    return sources


def size_of_names(names: Iterable[str]) -> int:
    return len("".join(names).encode(errors="replace"))


def _read_definition(function: ToolDefinition) -> Tool:
    fields = fields_of(function)
    return fields["name"], fields.get(schema_key(fields)), fields.get("strict") is True


def _describe(fault: Relaxation) -> str:
    if fault.keyword == "name":
        return f"the name {fault.reason}."
    subject = "the schema" if fault.keyword == WHOLE_SCHEMA else repr(fault.keyword)
    return f"{subject} at {'#' + fault.path[:200]!r} {fault.reason}. Without strict, the tool is served."
