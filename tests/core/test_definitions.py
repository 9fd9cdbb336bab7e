"""Custom, namespace and hosted tools in the library."""

import json

import pytest

from glm_plugin import SchemaError, Start, parse, reorder_tools, structural_tag
from glm_plugin.schema.definitions import fields_of, function_tools
from tests.samples import READ, call

FLAT_READ = {"type": "function", **READ["function"]}
PATCH = {
    "type": "custom",
    "name": "patch",
    "description": "Edit files.",
    "format": {"type": "grammar", "syntax": "lark", "definition": 'start: "a"'},
}
HOSTED = [
    {"type": "web_search"},
    {"type": "mcp", "server_label": "docs"},
    {"type": "tool_search"},
    {"type": "web_search_20250305", "name": "web_search"},
]
FILES = {"type": "namespace", "name": "files", "description": "Files.", "tools": [FLAT_READ, PATCH]}
MIXED = [*HOSTED, FILES, PATCH, READ, {"type": "tool_search", "execution": "client"}]


def test_each_kind_of_tool_becomes_the_functions_that_the_model_can_call():
    names = [fields_of(function)["name"] for function in function_tools(MIXED)]
    assert names == ["files__read", "files__patch", "patch", "read", "tool_search"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("files__read", {"path": "1", "limit": 1}),
        ("files__patch", {"input": "12"}),
        ("patch", {"input": '{"a": 1}'}),
        ("tool_search", {"query": "7"}),
    ],
)
def test_their_calls_are_typed_by_the_right_schema(name, arguments):
    message = parse(call(name, arguments), MIXED, prompt=Start.ANSWER)
    [found] = message.tool_calls
    assert (found.name, json.loads(found.arguments), message.repairs) == (name, arguments, [])


def test_a_custom_tool_shows_its_grammar_in_the_form_of_either_api():
    wrapped = {**PATCH, "format": {"type": "grammar", "grammar": PATCH["format"]}}
    flat, chat = function_tools([PATCH, {"type": "custom", "custom": wrapped}])
    assert {"type": "function", **chat["function"]} == flat
    assert flat["description"].startswith("Edit files.") and flat["description"].endswith('start: "a"')


def test_a_messages_tool_of_type_custom_keeps_its_schema():
    definition = {"type": "custom", "name": "read", "input_schema": FLAT_READ["parameters"]}
    assert function_tools([definition]) == [definition]


def test_the_reorder_reaches_into_a_namespace_and_keeps_every_tool_in_its_form():
    ordered = reorder_tools(MIXED)
    assert ordered == MIXED
    assert list(ordered[len(HOSTED)]["tools"][0]["parameters"]["properties"]) == ["path", "limit"]


def test_none_and_hosted_tools_are_no_tools():
    assert reorder_tools(None) == function_tools(None) == []
    assert structural_tag(None) == structural_tag(HOSTED) == structural_tag([])
    assert parse(call("read"), None, prompt=Start.ANSWER).content == call("read")


@pytest.mark.parametrize(
    "definition",
    [5, {}, {"function": 5}, {"type": "custom"}, {"type": "namespace", "name": "a"}, {**FILES, "name": 5}],
)
def test_what_is_no_tool_at_all_is_refused(definition):
    with pytest.raises(SchemaError, match="must"):
        function_tools([definition])
