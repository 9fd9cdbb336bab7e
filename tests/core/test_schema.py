"""Required-first order, the limits, and the schemas that are read without fault."""

import copy
import json
import re

import pytest
from jsonschema import Draft202012Validator
from referencing import Registry

from glm_plugin import SchemaError, reorder, reorder_tools, structural_tag
from glm_plugin.cache import SizedCache
from glm_plugin.schema import limits
from tests.rig.data import real_tools, schema_suite
from tests.samples import INTEGER, PREFERENCE, PREFERENCES, TEXT, obj, tool

REQUIRED_FIRST = ["prompt", "tag", "choices"]
PLACES = {
    "properties": lambda s: obj({"x": s}),
    "items": lambda s: {"items": s},
    "draft-07 items": lambda s: {"items": [s]},
    "prefixItems": lambda s: {"prefixItems": [TEXT, s]},
    "additionalProperties": lambda s: {"additionalProperties": s},
    "patternProperties": lambda s: {"patternProperties": {"^a": s}},
    "$defs": lambda s: {"$defs": {"A": s}, "$ref": "#/$defs/A"},
    "definitions": lambda s: {"definitions": {"A": s}},
    "cyclic $ref": lambda s: {"$defs": {"A": {**s, "additionalProperties": {"$ref": "#/$defs/A"}}}},
    **{name: lambda s, name=name: {name: [s]} for name in ("anyOf", "oneOf", "allOf")},
    "then": lambda s: {"if": {}, "then": s},
}


def key_order(schema):
    return re.findall(r'"(prompt|choices|tag)": \{', json.dumps(schema))


@pytest.mark.parametrize("place", PLACES)
def test_the_reorder_reaches_every_depth_and_changes_nothing_else(place):
    schema = obj({"deep": PLACES[place](PREFERENCE)})
    before = json.dumps(schema)
    ordered = reorder(schema)
    assert key_order(ordered) == REQUIRED_FIRST
    assert ordered == schema and list(ordered) == list(schema) and json.dumps(schema) == before


def test_the_reorder_is_stable():
    assert list(reorder(obj(dict.fromkeys("abcd", TEXT), "db"))["properties"]) == list("bdac")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": PREFERENCE["properties"], "allOf": [{"required": ["prompt", "tag"]}]},
        {"required": ["prompt", "tag"], "anyOf": [{"properties": PREFERENCE["properties"]}]},
        {
            "properties": PREFERENCE["properties"],
            "$ref": "#/$defs/A",
            "$defs": {"A": {"required": ["tag", "prompt"]}},
        },
    ],
)
def test_keys_required_by_a_schema_that_applies_alongside_come_first_too(schema):
    assert key_order(reorder(schema)) == REQUIRED_FIRST


def test_data_that_looks_like_a_schema_is_left_alone():
    for keyword in ("default", "const", "examples"):
        assert key_order(reorder(obj({"x": {keyword: PREFERENCE}}))) == ["prompt", "choices", "tag"]


@pytest.mark.real_data
def test_the_reorder_changes_no_verdict_of_the_test_suite_and_is_idempotent():
    def verdict(schema, instance):
        try:
            return Draft202012Validator(schema, registry=Registry()).is_valid(instance)
        except Exception as error:  # A remote reference, or a pattern that Python cannot read.
            return type(error)

    checked = 0
    for _, schema, tests in schema_suite():
        ordered = reorder(schema)
        assert json.dumps(reorder(ordered)) == json.dumps(ordered)
        for instance, _ in tests:
            assert verdict(ordered, instance) == verdict(schema, instance), schema
            checked += 1
    assert checked > 1200


@pytest.mark.parametrize(
    "definition",
    [
        PREFERENCES,
        {"type": "function", **PREFERENCES["function"]},
        {"name": "f", "input_schema": PREFERENCE},
        {"name": "f", "inputSchema": PREFERENCE},
    ],
    ids=["chat", "responses", "messages", "mcp"],
)
def test_tools_of_each_api_are_reordered_and_keep_their_form(definition):
    sent = copy.deepcopy(definition)
    [ordered] = reorder_tools([sent])
    assert key_order(ordered) == REQUIRED_FIRST and ordered == definition
    assert json.dumps(sent) == json.dumps(definition)


@pytest.mark.real_data
def test_no_real_tool_is_refused():
    assert reorder_tools(real_tools()) == real_tools()


def nested(depth):
    schema = TEXT
    for _ in range(depth):
        schema = obj({"x": schema}, ["x"])
    return schema


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (tool("search", nested(limits.MAX_DEPTH + 2)), "tool 'search': .*deeper than the limit"),
        (tool("search", nested(2000)), "tool 'search': .*deeper than the limit"),
        (tool("search", {"description": "x" * limits.MAX_TOOLSET_BYTES}), "exceed the limit"),
        (tool("x" * (limits.MAX_NAME_LENGTH + 1), {}), "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("use", [structural_tag, reorder_tools])
def test_a_request_past_a_limit_is_refused_with_the_cause(definition, cause, use):
    with pytest.raises(SchemaError, match=cause):
        use([PREFERENCES, definition])


def test_names_are_limited_by_their_bytes_in_all():
    def tools(filler):
        return [tool(f"{at:04}".ljust(128, filler), {}) for at in range(limits.MAX_TOOLS)]

    assert len(reorder_tools(tools("x"))) == limits.MAX_TOOLS
    with pytest.raises(SchemaError, match="names exceed the limit of 262144 bytes"):
        structural_tag(tools("é"))


def test_too_many_tools_are_refused():
    with pytest.raises(SchemaError, match="2049 tools"):
        structural_tag([tool(f"t{n}", {}) for n in range(limits.MAX_TOOLS + 1)])


@pytest.mark.parametrize(
    "parameters",
    [
        None,
        {},
        {"type": "object", "properties": [], "required": None},
        {"type": "dict", "properties": {"x": {"type": "float", "required": True}}},
        {
            "type": "OBJECT",
            "properties": {"x": {"type": "ARRAY", "minItems": "1", "items": {"type": "STRING"}}},
        },
        obj({"pair": {"type": "array", "items": [TEXT, INTEGER], "additionalItems": False}}),
        obj({"a": TEXT, "b": {"$ref": "#/properties/a"}, "c": {"$ref": "#"}}),
        obj({"model": {"$defs": {"A": TEXT}, **obj({"a": {"$ref": "#/$defs/A"}})}}),
        obj({"a": {"$ref": "#/components/schemas/A b~1c"}}, components={"schemas": {"A b/c": TEXT}}),
        obj({"a": {"$ref": "#/$defs/A"}}, **{"$defs": {"A": {"$ref": "#/$defs/A"}}}),
        obj({"a": {"$ref": "https://example.com/a.json"}, "b": True, "c": False}),
        obj({"a": {"type": "string", "pattern": r"^\p{L}+(?<name>x)$"}}),
        obj({"a": {"allOf": [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(40)]}}),
        obj(
            {"a": {"$ref": "#/$defs/0"}},
            **{"$defs": {str(n): obj({"next": {"$ref": f"#/$defs/{(n + 1) % 900}"}}) for n in range(900)}},
        ),
        nested(limits.MAX_DEPTH),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_schemas_as_people_write_them_are_taken(parameters, strict):
    assert "root ::=" in structural_tag([tool("f", parameters, strict=strict)])


def test_a_cache_drops_the_least_recently_used_entries_to_stay_within_its_size():
    cache = SizedCache(10)
    cache.put("a", 1, 4), cache.put("b", 2, 4), cache.get("a"), cache.put("c", 3, 4)
    assert [cache.get(key) for key in "abc"] == [1, None, 3]
    assert cache.put("huge", 4, 11) == 4 and cache.get("huge") is None and cache.get("c") == 3
