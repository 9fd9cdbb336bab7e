"""Each keyword at its edges, and what is left of a tool that is malformed or too costly."""

import random

import pytest

from glm_plugin.cache import SizedCache
from glm_plugin.grammar import costs
from glm_plugin.grammar import tag as tags
from glm_plugin.schema import parameters
from glm_plugin.schema.budget import Budget
from glm_plugin.schema.reader import Reader
from glm_plugin.schema.toolset import Toolset
from tests.damage import damaged
from tests.grammar.masks import allows, compile_tag, walk
from tests.grammar.test_tag import READ_A, takes
from tests.samples import INTEGER, READ, TEXT, TOOLS, call, obj, tool

NUMBER = {"type": "number"}


def ids(value):
    return ascii(value)[:70] if isinstance(value, dict) else ""


def assert_takes_only(schema, right, wrong, is_strict=False):
    assert [repr(value) for value in right + wrong if takes(schema, value, is_strict)] == list(
        map(repr, right)
    )


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"enum": [1, False, None]}, [1, False, None], [True, 0, 2]),
        ({"allOf": [{"enum": [1, 2]}, {"enum": [True, 2]}]}, [2], [1, True]),
        ({"enum": [2.0, [1, "é"], {"a": 1}]}, [2, 2.0, [1, "é"], {"a": 1}], [[1], {"a": 2}]),
        ({"enum": ["x" * 200, "y"]}, ["x" * 200, "y"], ["x" * 199, "x" * 201]),
        (INTEGER, [0, -12], [1.5, True, None, [1]]),
        (NUMBER, [1, -0.5, 1e-07], [False, {}]),
        ({"type": ["boolean", "null"]}, [True, False, None], [0, []]),
        ({"items": INTEGER}, [[], [1, 2]], [[1, "a"], [None], 1]),
        ({"prefixItems": [INTEGER, TEXT], "items": False}, [[], [1], [1, "a"]], [["a"], [1, 2], [1, "a", 1]]),
        (
            {"anyOf": [obj({"a": TEXT}, ["a"]), obj({"b": INTEGER}, ["b"])]},
            [{"a": ""}, {"b": 1}],
            [{}, {"b": ""}],
        ),
        (obj({"a": False, "b": INTEGER}), [{}, {"b": 1}], [{"a": 1}]),
    ],
    ids=ids,
)
def test_types_and_listed_values_are_exact(schema, right, wrong):
    assert_takes_only(schema, right, wrong)


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({**INTEGER, "exclusiveMinimum": 3, "exclusiveMaximum": 6}, [4, 5], [3, 6]),
        ({**INTEGER, "minimum": 2.5, "maximum": 5.5}, [3, 5], [2, 6]),
        (
            {**INTEGER, "minimum": 3, "exclusiveMinimum": 3, "maximum": 6, "exclusiveMaximum": 6},
            [4, 5],
            [3, 6],
        ),
        (
            {**INTEGER, "minimum": 3, "exclusiveMinimum": False, "maximum": 6, "exclusiveMaximum": True},
            [3],
            [2, 6],
        ),
        ({**NUMBER, "exclusiveMinimum": -1.5, "exclusiveMaximum": 2}, [-1.49, 0, 1.99], [-1.5, 2, 2.0]),
        ({**INTEGER, "allOf": [{"minimum": 1, "maximum": 9}, {"minimum": 3, "maximum": 5}]}, [3, 5], [2, 6]),
        ({**TEXT, "minLength": 2, "maxLength": 3}, ["ab", "abc"], ["a", "abcd"]),
        ({**TEXT, "maxLength": 0}, [""], ["a"]),
        ({"items": INTEGER, "maxItems": 0}, [[]], [[1]]),
        ({"items": INTEGER, "minItems": 1, "maxItems": 1}, [[1]], [[], [1, 1]]),
        (
            {"prefixItems": [INTEGER], "minItems": 3, "maxItems": 4},
            [[1] * 3, [1] * 4],
            [[1], [1] * 2, [1] * 5],
        ),
    ],
    ids=ids,
)
def test_a_strict_tools_bounds_are_exact_at_their_edges(schema, right, wrong):
    assert_takes_only(schema, right, wrong, is_strict=True)


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"type": "file"}, [1, [None]], []),
        ({"type": "integer", "$ref": "#/gone"}, [1], [[1]]),
        (obj({"a": INTEGER}, ["a"], allOf=[{"$ref": "#/gone"}]), [{"a": 1, "b": ""}], [{"b": 1}, {"a": ""}]),
        (obj({"a": INTEGER, "b": "string"}, ["a", 5]), [{"a": 1, "b": []}], [{"b": 1}, {"a": 1, "c": 1}]),
        ({"type": "object", "properties": "a", "additionalProperties": False}, [{"a": 1}], [1]),
        ({"type": "array", "prefixItems": TEXT, "items": False}, [["a"]], [1]),
        ({"enum": [float("nan"), 1]}, [1], [2, float("nan")]),
    ],
    ids=ids,
)
def test_a_fault_relaxes_no_more_than_it_must(schema, right, wrong):
    assert_takes_only(schema, right, wrong)


def test_a_damaged_tool_compiles_traps_no_model_and_leaves_the_others_checked():
    rng, finished = random.Random(0), 0
    for _ in range(20):
        broken = [
            damaged(tool(f"t{at}", each["function"]["parameters"]), rng) for at, each in enumerate(TOOLS * 2)
        ]
        grammar = compile_tag([*broken, READ], tool_choice="required")
        assert allows(grammar, READ_A) and not allows(grammar, call("read", {"limit": 1})), broken
        finished += sum(walk(grammar, rng, limit=150) is not None for _ in range(5))
    assert finished > 30


@pytest.mark.parametrize("budget", [0, 300, 1000, 3000, 10_000, 30_000])
def test_every_valid_call_passes_however_little_the_budget_covers(budget, monkeypatch):
    monkeypatch.setattr(costs, "FOR_A_REQUEST", budget)
    monkeypatch.setattr(costs, "FOR_A_BYTE_OF_SCHEMA", 0)
    monkeypatch.setattr(tags, "_cache", SizedCache(0))
    properties = {
        "id": {**INTEGER, "minimum": 1},
        "mode": {"enum": ["fast", 1.5, [1]]},
        "code": {**TEXT, "pattern": "^[a-z]+$"},
        "note": {**TEXT, "maxLength": 9},
        "pair": {"prefixItems": [INTEGER, {"anyOf": [TEXT, obj({"a": TEXT})]}], "minItems": 2},
    }
    inner = obj(
        properties, ["id"], patternProperties={"^x-": INTEGER}, additionalProperties={"type": "boolean"}
    )
    tools = [tool("f", {**inner, "properties": {**properties, "inner": inner}}, strict=True)]
    grammar = compile_tag(tools)
    for mode in ["fast", 1.5, [1]]:
        value = {
            "note": "hi",
            "code": "ab",
            "x-a": 1,
            "pair": [1, {"a": ""}],
            "mode": mode,
            "on": True,
            "id": 2,
        }
        assert allows(grammar, call("f", {"inner": value, **value}) + call("f", {"id": 1}))
    relaxed = tags.tag_for(Toolset.from_definitions(tools), tags.Choice(), None).relaxed
    gave_up_the_arguments = ("", "schema") in [(each.path, each.keyword) for each in relaxed]
    assert allows(grammar, call("f", {"on": True})) == gave_up_the_arguments


@pytest.mark.parametrize("steps", range(0, 100, 4))
def test_every_valid_call_passes_wherever_reading_its_schema_stops(steps, monkeypatch):
    # Only the reading is starved, or the resolving would relax everything first.
    monkeypatch.setattr(parameters, "Reader", lambda *settings: Reader(*settings[:2], Budget(steps)))
    monkeypatch.setattr(parameters, "_cache", SizedCache(0))
    monkeypatch.setattr(tags, "_cache", SizedCache(0))
    base = obj({"id": INTEGER, "tags": {"prefixItems": [INTEGER, TEXT], "items": False}}, ["id"])
    either = [obj({"a": {"$ref": "#/$defs/Base"}}, ["a"]), obj({"b": NUMBER}, ["b"])]
    inner = {"allOf": [{"$ref": "#/$defs/Base"}], "properties": {"n": NUMBER}, "anyOf": either}
    inner |= {"if": obj({"kind": {"const": 1}}), "then": obj({"more": INTEGER})}
    schema = obj({"inner": inner}, patternProperties={"^x-": INTEGER}, **{"$defs": {"Base": base}})
    grammar = compile_tag([tool("f", schema)])
    for branch in [{"a": {"id": 2}}, {"b": 0.5}]:
        value = {"id": 1, "tags": [1, "x"], "n": 1.5, "kind": 1, "more": 3, **branch}
        assert allows(grammar, call("f", {"inner": value, "x-y": 1}))
