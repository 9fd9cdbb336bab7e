"""The grammar against the parser, the reference validator and the JSON Schema test suite."""

import json
import random
import re
from pathlib import Path

import pytest

from glm_plugin import wire
from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.tag import tag_for
from glm_plugin.schema.keywords import subschemas
from glm_plugin.schema.toolset import Toolset
from tests.core.parsing import calls_of, read
from tests.grammar.masks import allows, compile_tag, faults_of_turn, walk, without_each_required_key
from tests.rig.data import HAS_DATA, distinct_tools, schema_suite
from tests.samples import INTEGER, TEXT, TOOLS, call, obj, strict, tool, valid_arguments

VARIED = [
    *TOOLS,
    tool(
        "open",
        obj(
            {"id": INTEGER, "meta": obj({"a": TEXT}, additionalProperties=True)},
            ["id"],
            additionalProperties=INTEGER,
        ),
    ),
    tool(
        "wide", obj({f"k{n}": {"type": ["integer", "null"], "minimum": 3} for n in range(12)}, ["k3", "k7"])
    ),
    tool(
        "union",
        {
            "oneOf": [
                obj({"op": {"const": "a"}, "n": INTEGER}, ["op", "n"]),
                obj({"op": {"const": "b"}}, ["op"]),
            ]
        },
    ),
    tool(
        "mixed",
        obj(
            {
                "any": {},
                "either": {"type": ["string", "array"], "items": INTEGER},
                "short": {"type": "string", "maxLength": 3},
            }
        ),
    ),
]


@pytest.mark.parametrize("choice", ["auto", "required"])
@pytest.mark.parametrize("is_strict", [False, True])
def test_random_walks_meet_no_dead_end_and_parse_to_valid_calls(choice, is_strict):
    rng, finished = random.Random(0), 0
    for tools in [VARIED, *(rng.sample(distinct_tools(), 10) for _ in range(5 * HAS_DATA))]:
        tools = list(map(strict, tools)) if is_strict else tools
        grammar = compile_tag(tools, tool_choice=choice)
        for text in filter(None, (walk(grammar, rng) for _ in range(100 if len(tools) < 10 else 20))):
            message, faults = faults_of_turn(text, tools)
            assert not faults, text
            assert message.tool_calls or choice == "auto", text
            finished += 1
    assert finished > 40


@pytest.mark.parametrize(("quoting", "least"), [("none", 300), ("call_tags", 300), ("all", 600)])
def test_a_value_that_the_mask_lets_through_as_data_is_read_as_data(quoting, least):
    rng, grammar, passed = random.Random(0), compile_tag(TOOLS, quoting=quoting), 0
    pieces = [
        *wire.CALL_MARKERS,
        "</arg_key><arg_value>",
        wire.VALUE_END,
        "a",
        " ",
        "\n",
        '"',
        "_",
        "<",
        "中",
        "ping",
    ]
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randrange(8)))
        # A second argument shows where the mask took the first to end.
        turn = call("write", {"text": text, "path": "a"})
        # A turn can also end inside a value, so only one that could go on has closed both values.
        if allows(grammar, turn + call("ping")):
            assert calls_of(read(turn, TOOLS)) == [("write", {"text": text, "path": "a"})]
            passed += 1
    assert passed > least


@pytest.mark.real_data
def test_valid_calls_of_real_tools_pass_in_any_order_and_none_passes_without_a_required_key():
    rng, checked = random.Random(0), 0
    for tools in (rng.sample(distinct_tools(), 25) for _ in range(4)):
        grammar = compile_tag(tools)
        for function in (definition["function"] for definition in tools):
            for arguments in valid_arguments({"function": function}, rng, 2):
                assert allows(grammar, call(function["name"], arguments))
                for smaller in without_each_required_key(function["parameters"], arguments):
                    assert not allows(grammar, call(function["name"], smaller))
                    checked += 1
    assert checked > 200


def documented_keywords():
    """The table in the manual, as {keyword: (default column, strict column)}."""
    page = (Path(__file__).parents[2] / "docs" / "grammar.md").read_text(encoding="utf-8")
    rows = re.findall(
        r"^\| (`.+?`) \| (enforced|free|relaxed)[^|]*\| (enforced|free|relaxed)", page, re.MULTILINE
    )
    return {keyword: states for names, *states in rows for keyword in re.findall("`(.+?)`", names)}


def keywords_in(schema):
    if not isinstance(schema, dict):
        return set()
    return set(schema).union(*(keywords_in(sub) for _, sub in subschemas(schema)))


def is_a_documented_refusal(schema, instance):
    """The list under "Valid values that are refused" in the manual."""
    keywords, text = keywords_in(schema), json.dumps(instance)
    keys = re.findall(r'"([^"]*)": ', text)
    return any(
        [
            any(f'"{key}"' not in json.dumps(schema) for key in keys) and "properties" in keywords,
            len(keys) > 1 and keywords & {"anyOf", "oneOf", "const"},
            keywords & {"format", "dependentSchemas", "$vocabulary", "$dynamicAnchor"},
            re.search(r"\d\.0\b", text),
            "properties" in keywords and (not isinstance(instance, dict) or "$ref" in keywords),
            keywords & {"items", "prefixItems"} and not isinstance(instance, list),
            {"if", "unevaluatedProperties"} <= keywords,
            "no-validation" in str(schema),
        ]
    )


@pytest.mark.real_data
@pytest.mark.parametrize("is_strict", [False, True])
def test_the_manuals_keyword_table_agrees_with_the_json_schema_test_suite(is_strict):
    table = {keyword: states[is_strict] for keyword, states in documented_keywords().items()}
    unenforced = {keyword for keyword, state in table.items() if state != "enforced"}
    blocked_for = set()
    for file, schema, tests in schema_suite():
        # Nested in an object, the instance is JSON whatever its type. The `$id` keeps `#` pointing at it.
        inner = {"$id": "inner", **schema} if isinstance(schema, dict) else schema
        tools = [tool("f", obj({"x": obj({"value": inner}, ["value"])}, ["x"]), strict=is_strict)]
        grammar = compile_tag(tools)
        is_relaxed = tag_for(Toolset.from_definitions(tools), Choice(), None).relaxed
        for instance, is_valid in tests:
            if allows(grammar, call("f", {"x": {"value": instance}})):
                assert is_valid or is_relaxed or keywords_in(schema) & unenforced, (schema, instance)
            elif is_valid:
                assert is_a_documented_refusal(schema, instance), (schema, instance)
            else:
                blocked_for.add(file)
    files = {file for file, _, _ in schema_suite()}
    enforced = {keyword.removeprefix("$") for keyword in table.keys() - unenforced}
    assert len(enforced) > 10 and enforced & files - {"format", "defs"} <= blocked_for
