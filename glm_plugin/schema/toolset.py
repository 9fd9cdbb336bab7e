"""The tools of one request."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from glm_plugin.schema.definitions import (
    ToolDefinition,
    fields_of,
    function_tools,
    is_namespace,
    schema_key,
    with_fields,
)
from glm_plugin.schema.limits import MAX_NAME_LENGTH, MAX_TOOLS, MAX_TOOLSET_BYTES, SchemaError
from glm_plugin.schema.signature import UNDECLARED, Parameters, Signature, read_parameters
from glm_plugin.wire import CALL_MARKERS

__all__ = ["Tool", "ToolDefinition", "Toolset", "reorder_tools"]

Tool = tuple[str, object, bool]
"""Name, parameters and whether it is strict."""


class Toolset:
    """Cheap to build: a schema is read only when a call or a grammar needs it."""

    def __init__(self, tools: Iterable[Tool] = ()) -> None:
        self._tools = list(tools)
        self.names = {tool[0]: tool for tool in self._tools}
        self._signatures: dict[str, Signature] = {}

    @classmethod
    def from_definitions(cls, definitions: Iterable[ToolDefinition] | None) -> "Toolset":
        """Tools as Chat Completions, Responses, Messages or MCP write them."""
        return cls(map(_read_definition, function_tools(definitions)))

    @cached_property
    def checked(self) -> list[tuple[str, Parameters]]:
        """Each tool with its parameters. Raises `SchemaError` for the first that is malformed."""
        if len(self._tools) > MAX_TOOLS:
            raise SchemaError(f"the request has {len(self._tools)} tools; the limit is {MAX_TOOLS}.")
        checked, size = [], 0
        for name, schema, strict in self._tools:
            try:
                _check_name(name)
                checked.append((name, read_parameters(schema, strict)))
            except SchemaError as error:
                raise error.in_tool(name) from None
            size += len(checked[-1][1].source)
            if size > MAX_TOOLSET_BYTES:
                raise SchemaError(f"the tools' schemas exceed the limit of {MAX_TOOLSET_BYTES} bytes in all.")
        return checked

    @property
    def has_strict(self) -> bool:
        return any(strict for _, _, strict in self._tools)

    @cached_property
    def odd_initials(self) -> str:
        """The first characters of names that could be taken for the start of prose."""
        initials = {name[:1] for name in self.names}
        return "".join(sorted(c for c in initials if not (c.isascii() and (c.isalnum() or c == "_"))))

    def signature(self, name: str) -> Signature:
        """Never raises: the request was checked before the model ran, if it was checked at all."""
        signature = self._signatures.get(name)
        if signature is None:
            if name not in self.names:
                return UNDECLARED
            unique = len(self.names) == len(self._tools)
            namesakes = [self.names[name]] if unique else [tool for tool in self._tools if tool[0] == name]
            try:
                first, *others = (read_parameters(*tool[1:]).signature for tool in namesakes)
            except SchemaError:
                return UNDECLARED
            signature = (
                Signature([shape for s in (first, *others) for shape in s.shapes]) if others else first
            )
            self._signatures[name] = signature
        return signature


def reorder_tools(definitions: Iterable[ToolDefinition] | None) -> list[dict[str, Any]]:
    """The tools with required properties first. The schemas in the result must not be edited."""
    definitions = list(definitions or ())
    _ = Toolset.from_definitions(definitions).checked
    return [_reordered(definition) for definition in definitions]


def _reordered(definition: ToolDefinition) -> dict[str, Any]:
    if is_namespace(definition):
        return {**definition, "tools": [_reordered(member) for member in definition["tools"]]}
    fields = fields_of(definition)
    key = schema_key(fields)
    if not fields.get(key):
        return dict(definition)
    ordered = read_parameters(fields[key], fields.get("strict") is True).ordered
    return with_fields(definition, {**fields, key: ordered})


def _read_definition(function: ToolDefinition) -> Tool:
    fields = fields_of(function)
    return fields["name"], fields.get(schema_key(fields)), fields.get("strict") is True


def _check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise SchemaError(f"a name must have 1 to {MAX_NAME_LENGTH} characters and must not be blank.")
    if "<" in name and any(marker in name for marker in CALL_MARKERS):
        raise SchemaError("the name holds one of GLM's call markers, so no call could spell it. Rename it.")
