"""What a schema is read to allow, which the parser and the grammar both go by."""

import random
import re

import pytest

from glm_plugin import structural_tag
from glm_plugin.schema.budget import Budget
from glm_plugin.schema.pattern_tree import read_pattern
from glm_plugin.schema.patterns import matches
from glm_plugin.schema.toolset import Toolset
from tests.patterns import random_pattern
from tests.samples import INTEGER, TEXT, obj, tool

BOOLEAN = {"type": "boolean"}


def signature_of(schema, is_strict=False):
    return Toolset([("f", schema, is_strict)]).signature("f")


@pytest.mark.parametrize(
    ("schema", "fitting", "others"),
    [
        ({"enum": [1, False]}, [1, 1.0, False], [True, 0, "1"]),
        ({"enum": [[1], {"a": 0}]}, [[1.0], {"a": 0}], [[True], {"a": False}, {"a": 0, "b": 0}]),
        ({"allOf": [{"enum": [1, 2, False]}, {"enum": [True, 2.0, 0]}]}, [2], [1, True, 0, False]),
        ({"const": None, "enum": [None, 1]}, [None], [1]),
        ({"type": "string", "enum": ["a", 1]}, ["a"], [1, "b"]),
        (INTEGER, [1, 2.0], [True, 1.5, None]),
        ({"allOf": [{"type": "number"}, {"type": ["integer", "string"]}]}, [1], [1.5, "a"]),
        ({"oneOf": [TEXT, False, {"anyOf": [BOOLEAN]}]}, ["a", True], [1]),
        ({**INTEGER, "nullable": True}, [None, 1], ["a"]),
        ({**INTEGER, "nullable": False, "default": 1}, [1], [None]),
        ({"items": [TEXT], "additionalItems": INTEGER}, [["a", 1]], [[1], ["a", "b"], "a"]),
        ({"prefixItems": [TEXT], "items": False}, [[], ["a"]], [["a", 1]]),
        (
            {"allOf": [obj({"a": TEXT}, ["a"]), {"required": ["b"]}]},
            [{"a": "", "b": 1}],
            [{"a": ""}, {"b": 1}],
        ),
        (obj({"a": TEXT}, additionalProperties=False), [{"a": ""}], [{"b": ""}]),
        ({"allOf": [obj({"a": {}}), {"additionalProperties": INTEGER}]}, [{"a": 1}], [{"a": ""}]),
        (obj({"xa": {}}, patternProperties={"^x": INTEGER}), [{"xa": 1, "y": ""}], [{"xa": ""}, {"xb": ""}]),
        ({"patternProperties": {".*": INTEGER}, "additionalProperties": False}, [{"a": 1}], [{"a": ""}]),
        (
            {"type": "object", "if": obj({"a": TEXT}), "then": obj({"b": TEXT})},
            [{"a": 1, "b": ""}],
            [{"b": 1}],
        ),
        ({"$ref": "#word", "$defs": {"A": {"$anchor": "word", **TEXT}}}, ["a"], [1]),
        ({"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": INTEGER}}, [1], ["a"]),
    ],
    ids=lambda value: str(value)[:70] if isinstance(value, dict) else "",
)
def test_which_values_fit(schema, fitting, others):
    node = signature_of(obj({"x": schema})).shapes[0].properties["x"]
    assert [repr(value) for value in fitting + others if node.accepts(value)] == list(map(repr, fitting))


def test_one_schema_is_read_apart_for_strict_and_other_tools():
    schema = obj({"n": {**INTEGER, "default": None}})
    takes_null = [
        signature_of(schema, is_strict).shapes[0].properties["n"].accepts(None) for is_strict in (0, 1, 0)
    ]
    assert takes_null == [True, False, True]


@pytest.mark.parametrize(
    ("patterns", "key", "types"),
    [
        ({"^a": TEXT, "^b": INTEGER}, "b1", {"integer"}),
        ({"^a": {"type": ["integer", "boolean"]}, "1$": BOOLEAN}, "a1", {"boolean"}),
        ({r"^\p{L}+$": INTEGER}, "é", {"integer"}),
    ],
)
def test_an_undeclared_key_is_typed_by_its_pattern(patterns, key, types):
    field = signature_of({"type": "object", "patternProperties": patterns}).field(key)
    assert (field.json_types, field.is_text) == (types, False)


def test_keys_match_patterns_as_they_do_for_python():
    rng, matched = random.Random(0), 0
    for _ in range(300):
        pattern = "|".join(random_pattern(rng) for _ in range(rng.choice([1, 1, 2])))
        tree = read_pattern(pattern)
        for _ in range(20):
            key = "".join(rng.choices("aab1.-<é", k=rng.randrange(6)))
            is_match = bool(re.search(pattern, key, re.ASCII))
            assert matches(tree, key, Budget(10**6)) == is_match, (pattern, key)
            matched += is_match
    assert 1000 < matched < 5000


@pytest.mark.parametrize(
    "pattern", ["(?=a)", r"(a)\1", "(?i)a", "(?i:a)", "a++", r"\bx", "(", "(" * 99 + ")" * 99]
)
def test_a_pattern_that_the_tree_cannot_stand_for_is_unreadable(pattern):
    assert read_pattern(pattern) is None


def test_patterns_are_relaxed_on_a_python_without_its_private_parser(monkeypatch):
    monkeypatch.delattr(re, "_parser")
    schema = obj({"a": {**TEXT, "pattern": "^needle$"}}, patternProperties={"^needle": INTEGER})
    assert "[n][e]" not in structural_tag([tool("f", schema, strict=True)])
    monkeypatch.undo()
    assert "[n][e]" in structural_tag([tool("f", {**schema, "title": "again"}, strict=True)])
