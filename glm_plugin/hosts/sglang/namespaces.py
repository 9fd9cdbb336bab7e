"""Namespace tools, which sglang's Responses API leaves out for GLM. Codex sends its MCP tools that way."""

from typing import Any

from msgspec.structs import replace
from pydantic import ValidationError
from sglang.srt.entrypoints.openai.protocol import ResponseTool

from glm_plugin.hosts.policy import warn_of_dropped_tool
from glm_plugin.hosts.sglang.seams import HOST
from glm_plugin.namespaces import Callee, with_flat_names

CALLABLE_TYPES = ("function", "custom")


def flatten(request: Any) -> None:
    """Put each namespace's tools in its place. The response still shows the request as it was sent."""
    tools, callees = [], []
    for tool in request.tools:
        is_namespace = tool.type == "namespace" and tool.name
        for member in _members(tool) if is_namespace else [tool]:
            if member.type in CALLABLE_TYPES and member.name:
                callees.append(Callee(tool.name if is_namespace else None, member.name))
                member = member.model_copy(update={"name": callees[-1].flat_name}) if is_namespace else member
            tools.append(member)
    # From this table sglang gives each call in its output the namespace and the name that the client knows.
    names = {callee.flat_name: callee._asdict() for callee in callees if callee.namespace}
    request._tool_state = replace(
        request._tool_state, public_tools=request.tools, public_choice=request.tool_choice, names=names
    )
    request.tools = tools
    if isinstance(request.tool_choice, dict):
        request.tool_choice = with_flat_names(request.tool_choice, callees)


def with_flat_name(item: Any) -> Any:
    """An item of the history, as the model wrote it if it is a call into a namespace."""
    fields = item if isinstance(item, dict) else getattr(item, "__dict__", {})
    if not fields.get("namespace") or fields.get("type") not in ("function_call", "custom_tool_call"):
        return item
    return {**fields, "name": Callee(fields["namespace"], fields.get("name") or "").flat_name}


def _members(namespace: Any) -> list[Any]:
    """sglang does not check a namespace's tools, so one that cannot be read must not refuse the request."""
    members = []
    for fields in namespace.tools or ():
        stated = {name: value for name, value in fields.items() if value is not None}
        try:
            members.append(ResponseTool.model_validate({"type": "function", **stated}))
        except ValidationError:
            warn_of_dropped_tool(HOST.logger, "unreadable namespace member")
    return members
