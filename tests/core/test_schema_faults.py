"""One tool's fault stays in that tool."""

import json
import random
import re

import pytest

from glm_plugin import SchemaError, Start, parse, reorder_tools, structural_tag
from glm_plugin.schema.toolset import Toolset
from tests.damage import damaged
from tests.rig.data import HAS_DATA, real_tools
from tests.samples import INTEGER, READ, TEXT, TOOLS, call, obj, strict, tool

NAN = float("nan")
# The schema of the property `q`, the faulty keyword, and words from the reason.
FAULTS = [
    ({"$ref": "#/$defs/Query"}, "$ref", "'#/$defs/Query' points to nothing"),
    ({"$ref": 5}, "$ref", "must be a string"),
    ({"type": "file"}, "type", "not 'file'"),
    ({"type": ["string", "bytea"]}, "type", "must be string, number"),
    ({"type": {"type": "string"}}, "type", "must be string, number"),
    ({"$defs": [TEXT]}, "$defs", "must be an object"),
    ({"enum": "a"}, "enum", "a list of values"),
    ({"enum": [NAN]}, "enum", "NaN"),
    ({"const": "\ud800"}, "const", "lone surrogate"),
    ({"anyOf": TEXT}, "anyOf", "a list of schemas"),
    ({"oneOf": [TEXT, "integer"]}, "oneOf", "must have a schema at '1'"),
    ({"required": "a"}, "required", "a list of property names"),
    ({"properties": ["a"], "additionalProperties": False}, "properties", "must be an object"),
    ({"additionalProperties": "false"}, "additionalProperties", "must be a schema"),
    ({"minimum": "low"}, "minimum", "must be a number"),
    ({"maximum": NAN}, "maximum", "must be a number"),
    ({"pattern": 5}, "pattern", "must be a string"),
]
each_fault = pytest.mark.parametrize(("schema", "keyword", "reason"), FAULTS, ids=ascii)


def search(schema):
    return tool("search", obj({"q": schema, "zip": TEXT, "n": INTEGER}, ["n"]))


def parameters_of(definition):
    [(_, parameters)] = Toolset.from_definitions([definition]).checked
    return parameters


def arguments_of(text, tools):
    [found] = parse(text, tools, prompt=Start.ANSWER).tool_calls
    return json.loads(found.arguments)


@each_fault
def test_a_fault_is_recorded_and_relaxes_only_its_own_property(schema, keyword, reason):
    [fault] = parameters_of(search(schema)).relaxed
    assert (fault.path, fault.keyword, fault.is_malformed) == ("/properties/q", keyword, True)
    assert reason in fault.reason
    arguments = {"q": {"a": [1]}, "zip": "10115", "n": 3}
    assert arguments_of(call("search", arguments), [READ, search(schema)]) == arguments
    root = parameters_of(search(schema)).root
    assert root.accepts(arguments) and not root.accepts({"q": {}}) and not root.accepts({"n": "3"})


@each_fault
def test_only_a_tool_that_the_client_marked_strict_is_refused_for_it(schema, keyword, reason):
    message = re.escape(f"tool 'search': {keyword!r} at '#/properties/q' ") + ".*" + re.escape(reason)
    with pytest.raises(SchemaError, match=message):
        structural_tag([READ, strict(search(schema))])
    assert structural_tag([strict(READ), search(schema)])
    assert Toolset([("search", search(schema)["function"]["parameters"], False)], all_strict=True).checked


@each_fault
def test_the_prompt_shows_a_faulty_schema_as_it_was_sent_but_reordered(schema, keyword, reason):
    [shown] = reorder_tools([strict(search(schema))])
    properties = shown["function"]["parameters"]["properties"]
    assert list(properties) == ["n", "q", "zip"] and json.dumps(properties["q"]) == json.dumps(schema)


@pytest.mark.parametrize("parameters", ["{}", [], [TEXT], True, 5, TEXT, {"allOf": [False]}], ids=str)
def test_parameters_that_are_no_object_take_any_arguments(parameters):
    assert parameters_of(tool("f", parameters)).fault
    assert parameters_of(tool("f", parameters)).signature.is_open
    with pytest.raises(SchemaError, match=r"tool 'f': .*must (be a JSON Schema|describe an) object"):
        structural_tag([tool("f", parameters, strict=True)])


def test_a_wrong_type_at_the_root_leaves_the_properties_checked():
    definition = tool("f", {**obj({"zip": TEXT}), "type": "string"})
    assert arguments_of(call("f", {"zip": "10115"}), [definition]) == {"zip": "10115"}


@pytest.mark.parametrize(
    "unread", [{"$ref": "#/gone"}, {"allOf": [{"$ref": "base.json"}]}, {"anyOf": {}}], ids=str
)
def test_an_object_is_open_to_the_keys_that_an_unread_schema_may_declare(unread):
    assert parameters_of(tool("f", obj({"a": TEXT}, **unread))).signature.is_open
    assert not parameters_of(tool("f", obj({"a": TEXT}))).signature.is_open


def test_the_readable_items_of_a_faulty_list_still_count():
    root = parameters_of(tool("f", obj({"a": {"enum": [NAN, 1]}, "b": "string"}, ["a", 5]))).root
    assert root.accepts({"a": 1, "b": 2}) and not root.accepts({"a": 2}) and not root.accepts({"b": 2})


@pytest.mark.parametrize("key", ["</arg_key>", "\ud800"], ids=ascii)
def test_a_key_that_no_call_could_spell_is_not_asked_for(key):
    parameters = parameters_of(tool("f", obj({key: TEXT, "a": TEXT}, [key, "a"])))
    assert parameters.fault and list(parameters.signature.keys) == ["a"]
    assert parameters.signature.is_satisfied_by(["a"]) and not parameters.signature.is_satisfied_by([])


@pytest.mark.parametrize("name", ["", " ", "a<arg_key>", "\ud800"], ids=ascii)
def test_a_name_that_no_call_could_spell_leaves_the_other_tools_callable(name):
    assert [name for name, _ in Toolset.from_definitions([tool(name, {}), READ]).checked] == ["read"]
    with pytest.raises(SchemaError, match="the name"):
        structural_tag([tool(name, {}, strict=True), READ])


def test_a_call_may_follow_either_of_two_tools_with_one_name():
    tools = [tool("f", obj({"a": TEXT}, ["a"])), tool("f", obj({"b": INTEGER}, ["b"]))]
    assert arguments_of(call("f", {"a": "1"}), tools) == {"a": "1"}
    assert arguments_of(call("f", {"b": 1}), tools) == {"b": 1}


def test_seeded_damage_refuses_only_strict_tools_and_reaches_no_other_tool():
    rng, faulty = random.Random(0), 0
    for definition in TOOLS * 150 + (real_tools() * 2 if HAS_DATA else []):
        broken = damaged({**definition, "function": {**definition["function"], "strict": False}}, rng)
        tools, function = [broken, tool("sound", obj({"zip": TEXT}))], broken["function"]
        assert json.dumps(reorder_tools(tools), sort_keys=True) == json.dumps(tools, sort_keys=True)
        assert json.loads(structural_tag(tools))["format"]["grammar"].encode(), broken
        assert arguments_of(call("sound", {"zip": "1"}), tools) == {"zip": "1"}, broken
        keys = Toolset.from_definitions(tools).signature(function["name"]).keys
        parse(
            call(function["name"], {key: [{"a": 1}] for key in [*keys, "other"]}), tools, prompt=Start.ANSWER
        )
        try:
            structural_tag([strict(broken)])
        except SchemaError:
            faulty += 1
    assert faulty > 200
