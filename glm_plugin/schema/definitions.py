"""The forms in which Chat Completions, Responses, Messages and MCP write a tool."""

from collections.abc import Iterable, Mapping
from typing import Any

from glm_plugin.schema.limits import SchemaError

ToolDefinition = Mapping[str, Any]
OBJECT = (dict, Mapping)
"""For `isinstance`, which is several times slower with `Mapping` alone."""


def function_tools(definitions: Iterable[ToolDefinition] | None) -> list[ToolDefinition]:
    """The tools as the functions that the model calls, under the names and keys that vLLM gives them.

    A function is returned as it is. The tools of a namespace are named `NAMESPACE__TOOL`. A custom
    tool takes one string, `input`. A tool search that the client runs is the function `tool_search`.
    Hosted tools, such as `web_search`, are left out, since the model cannot call them.
    """
    functions: list[ToolDefinition] = []
    for definition in definitions or ():
        if not is_namespace(definition):
            if (function := _as_function(definition)) is not None:
                functions.append(function)
            continue
        for member in filter(None, map(_as_function, definition["tools"])):
            fields = fields_of(member)
            name = namespaced_name(_name_of(definition), fields["name"])
            functions.append(with_fields(member, {**fields, "name": name}))
    return functions


def namespaced_name(namespace: str, name: str) -> str:
    return f"{namespace}__{name}"


def is_namespace(definition: object) -> bool:
    return (
        isinstance(definition, OBJECT)
        and definition.get("type") == "namespace"
        and isinstance(definition.get("tools"), list | tuple)
    )


def fields_of(function: ToolDefinition) -> Any:
    """The name, the schema and the rest, which Chat Completions wraps and the other APIs do not."""
    return function.get("function", function)


def with_fields(function: ToolDefinition, fields: ToolDefinition) -> dict[str, Any]:
    """A copy of `function`, in the same form, that has these fields."""
    return {**function, "function": fields} if "function" in function else dict(fields)


def schema_key(fields: ToolDefinition) -> str:
    if "input_schema" in fields:
        return "input_schema"
    return "inputSchema" if "inputSchema" in fields else "parameters"


def _as_function(definition: Any) -> ToolDefinition | None:
    """None for a hosted tool."""
    if not isinstance(definition, OBJECT):
        raise _not_a_tool(definition)
    kind = definition.get("type")
    # Messages calls its ordinary tools custom, so a schema says more than the type does.
    has_schema = "function" in definition or schema_key(definition) in definition
    if kind == "tool_search":
        return _search_function(definition) if definition.get("execution") == "client" else None
    if kind == "custom" and not has_schema:
        return _custom_function(definition)
    if kind == "namespace":
        raise SchemaError(f"a namespace must hold a list of functions, not {definition!r:.80}.")
    if kind not in (None, "function") and not has_schema:
        return None
    _name_of(fields_of(definition))
    return definition


def _custom_function(definition: ToolDefinition) -> ToolDefinition:
    custom = definition.get("custom", definition)
    name, paragraphs = _name_of(custom), [custom.get("description")]
    if isinstance(form := custom.get("format"), OBJECT) and form.get("type") == "grammar":
        grammar = form["grammar"] if isinstance(form.get("grammar"), OBJECT) else form
        paragraphs.append(
            f"Write `input` in this {grammar.get('syntax')} grammar:\n{grammar.get('definition')}"
        )
    fields: dict[str, Any] = {
        "name": name,
        "description": "\n\n".join(str(paragraph) for paragraph in paragraphs if paragraph),
        "parameters": {
            **_one_string("input", "The tool's whole input, as text."),
            "additionalProperties": False,
        },
    }
    if custom.get("defer_loading"):
        fields["defer_loading"] = True
    return {"type": "function", **({"function": fields} if "custom" in definition else fields)}


def _search_function(definition: ToolDefinition) -> ToolDefinition:
    return {
        "type": "function",
        "name": "tool_search",
        "description": definition.get("description") or "Find further tools, and make them callable.",
        "parameters": definition.get("parameters") or _one_string("query", "What the tools should do."),
    }


def _one_string(key: str, description: str) -> dict[str, Any]:
    properties = {key: {"type": "string", "description": description}}
    return {"type": "object", "properties": properties, "required": [key]}


def _name_of(fields: object) -> str:
    name = fields.get("name") if isinstance(fields, OBJECT) else None
    if not isinstance(name, str):
        raise _not_a_tool(fields)
    return name


def _not_a_tool(value: object) -> SchemaError:
    return SchemaError(f"a tool must be an object with a name, not {value!r:.80}.")
