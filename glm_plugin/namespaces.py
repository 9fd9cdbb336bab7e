"""A `tool_choice` of Responses, in terms of the flat names by which the model calls its tools."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from glm_plugin.schema.definitions import (
    ToolDefinition,
    fields_of,
    function_tools,
    is_namespace,
    namespaced_name,
)


class Callee(NamedTuple):
    """A function that the model can call, as the client knows it."""

    namespace: str | None
    name: str

    @property
    def flat_name(self) -> str:
        return self.name if self.namespace is None else namespaced_name(self.namespace, self.name)


def callees_of(definitions: Iterable[ToolDefinition]) -> list[Callee]:
    callees = []
    for definition in definitions:
        namespace = definition.get("name") if is_namespace(definition) else None
        members = [definition] if namespace is None else definition["tools"]
        callees += [Callee(namespace, fields_of(function)["name"]) for function in function_tools(members)]
    return callees


def with_flat_names(choice: Mapping[str, Any], callees: list[Callee]) -> str | Mapping[str, Any]:
    """`choice` is a named tool or `allowed_tools`. A list may hold tools that the model cannot call."""
    if choice.get("type") != "allowed_tools":
        names = _names_for(choice, callees)
        return {"type": choice.get("type"), "name": names[0]} if len(names) == 1 else choice
    allowed = choice.get("allowed_tools", choice)
    if not isinstance(allowed, Mapping) or not isinstance(allowed.get("tools"), list):
        return choice
    names = [name for entry in allowed["tools"] for name in _names_for(entry, callees)]
    # A call cannot be required where only hosted tools are allowed.
    mode = allowed.get("mode") if names else "auto"
    return {"type": "allowed_tools", "mode": mode, "tools": [{"name": name} for name in names]}


def _names_for(entry: object, callees: list[Callee]) -> list[str]:
    if not isinstance(entry, Mapping):
        return []
    kind = entry.get("type", "function")
    if kind == "namespace":
        members = [callee for callee in callees if callee.namespace and callee.namespace == entry.get("name")]
        if not entry.get("tools") or not is_namespace(entry):
            return [callee.flat_name for callee in members]
        return [name for member in entry["tools"] for name in _names_for(member, members)]
    if kind not in ("function", "custom", "tool_search"):
        return []
    fields = fields_of(entry)
    name = kind if kind == "tool_search" else isinstance(fields, Mapping) and fields.get("name")
    if namespace := entry.get("namespace"):
        return [
            callee.flat_name for callee in callees if (callee.namespace, callee.name) == (namespace, name)
        ]
    # A bare name is a tool's flat one if it can be, and otherwise its name within any namespace.
    exact = [callee.flat_name for callee in callees if callee.flat_name == name]
    return exact or [callee.flat_name for callee in callees if callee.name == name]
