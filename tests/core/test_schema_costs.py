"""No schema stalls the server, outgrows a cache or reaches another request.

These tests count. benchmarks/costly.py has the times.
"""

import copy
import gc
import json
import os
import re
import subprocess
import sys
import tracemalloc

import pytest

from glm_plugin import Start, parse, reorder_tools, structural_tag
from glm_plugin.cache import SizedCache
from glm_plugin.grammar import key_order
from glm_plugin.grammar import tag as tags
from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.members import MAX_WIDTH
from glm_plugin.schema import parameters as schemas
from glm_plugin.schema.budget import ALWAYS_COUNTED_BYTES, Budget, OverBudgetError, most_counted_size
from glm_plugin.schema.relaxation import TOO_COSTLY
from glm_plugin.schema.toolset import Toolset
from tests.costly import FAMILIES, LAYOUTS, properties, ref, words
from tests.rig.data import real_tools
from tests.samples import INTEGER, PREFERENCES, READ, TEXT, call, obj, tool

each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(autouse=True)
def empty_caches(monkeypatch):
    for module in (key_order, schemas, tags):
        monkeypatch.setattr(module, "_cache", SizedCache(module.CACHE_BYTES))


def tag_of(tools):
    return tags.tag_for(Toolset.from_definitions(tools), Choice(), None)


def too_costly(tools):
    return {(each.tool, each.keyword) for each in tag_of(tools).relaxed if TOO_COSTLY in each.reason}


def test_a_denied_expense_costs_nothing_and_what_is_held_back_returns():
    budget = Budget(100)
    with budget.holding_back(1 / 4), pytest.raises(OverBudgetError):
        budget.spend(75), budget.spend(1)
    budget.spend(25)
    assert (budget.spent, budget.ran_out) == (100, True)


@each_family
def test_the_steps_and_the_grammar_grow_no_faster_than_the_request(family):
    tools = FAMILIES[family](600)
    size, toolset = len(json.dumps(tools)), Toolset.from_definitions(tools)
    assert sum(parameters.steps for _, parameters in toolset.checked) < 300_000 + 2 * size
    ebnf = tag_of(tools).ebnf
    assert ebnf.count("\n") < 20_000 + size / 6 and len(ebnf) < 2_000_000 + 20 * size


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "family",
    [
        "key patterns beside keys",
        "many required keys",
        "many keys",
        "optional keys between required ones",
        "long names beside many keys",
    ],
)
def test_a_large_grammar_has_few_rules_or_few_states(family, layout):
    """The time to compile grows with their product. Real tools have a quarter of this bound."""
    ebnf = tag_of(LAYOUTS[layout](FAMILIES[family], 1_000_000)).ebnf
    literal_bytes = sum(map(len, re.findall(r'"(?:[^"\\]|\\.)*"', ebnf)))
    assert ebnf.count("\n") * literal_bytes < 5_000_000_000


@pytest.mark.parametrize("layout", ["whole", "spread"])
@pytest.mark.parametrize("family", ["optional keys between required ones", "long enum values"])
def test_ordinary_tools_are_checked_after_megabytes_of_costly_ones(family, layout):
    def ordinary(at):
        described = {**TEXT, "description": "What to look for. " * 6}
        return tool(f"plain{at}", obj(dict.fromkeys(words(at + 5)[:5], described), words(at + 5)[:2]))

    relaxed = too_costly([*LAYOUTS[layout](FAMILIES[family], 2_500_000), *map(ordinary, range(200))])
    assert relaxed and not [name for name, _ in relaxed if name.startswith("plain")]


def test_long_names_leave_less_for_the_other_tools():
    wide = [tool(f"wide{at}", obj(dict.fromkeys(words(100 + at, 5), INTEGER))) for at in range(20)]

    def beside_names_of(length):
        return too_costly([*wide, *(tool(name, obj({})) for name in words(1000, length))])

    assert not beside_names_of(8) and beside_names_of(120)


@pytest.mark.real_data
def test_real_tools_with_the_longest_usual_names_are_within_the_budget():
    tools = zip(words(len(real_tools()), 64), real_tools(), strict=True)
    assert not too_costly([tool(name, each["function"].get("parameters")) for name, each in tools])


def test_only_the_largest_schemas_count_for_less_than_their_size():
    assert most_counted_size([700] * 1000) >= 700
    assert most_counted_size([2_000_000, 48_576, 900_000]) == 500_000
    assert most_counted_size([2048] * 2048) == ALWAYS_COUNTED_BYTES


def test_no_description_buys_a_grammar_more_than_the_most_real_tools_need():
    def enforced_patterns(description_size):
        filler = tool("filler", obj({}, description="x" * description_size))
        relaxed = tag_of([filler, *FAMILIES["wide patterns"](200)]).relaxed
        return 200 - len(relaxed)

    assert 0 < enforced_patterns(0) < enforced_patterns(2_000_000) == enforced_patterns(4_000_000) < 200


def test_an_object_past_the_widest_keeps_only_its_required_keys():
    def tools(width):
        return [tool("f", obj(dict.fromkeys(["needed", *words(width, 7)], INTEGER), ["needed"]))]

    assert not too_costly(tools(MAX_WIDTH))
    assert too_costly(tools(MAX_WIDTH + 1)) == {("f", "properties")}
    assert '"needed"' in tag_of(tools(MAX_WIDTH + 1)).ebnf


def test_a_pattern_is_paid_for_once_however_many_properties_have_it():
    assert not too_costly(properties([{**TEXT, "format": "date-time"}] * 400, strict=True))


def test_in_a_request_of_megabytes_a_dense_schema_is_read_in_part_and_a_plain_one_whole():
    dense = tool("dense", {"properties": {"pair": {"prefixItems": [{}] * 90_000}, "n": INTEGER}})
    filler = tool("filler", obj({}, description="x" * 3_500_000))
    tools = Toolset.from_definitions([filler, dense, PREFERENCES])
    (_, _), (_, cut_short), (_, plain) = tools.checked
    assert ("/properties/pair", "prefixItems") in {(each.path, each.keyword) for each in cut_short.relaxed}
    assert cut_short.fault is None and not plain.ran_out
    assert tools.signature("dense").field("n").json_types == {"integer"}


@pytest.mark.parametrize(
    ("family", "n", "keyword"),
    [
        ("key patterns beside keys", 300, "patternProperties"),
        ("counted key patterns", 10, "patternProperties"),
        ("wide patterns", 10, "pattern"),
        ("ambiguous patterns", 12, "pattern"),
        ("number ranges", 200, "maximum"),
        ("one enum in many unions", 200, "enum"),
        ("open objects", 60, "additionalProperties"),
        ("long keys", 800, "properties"),
        ("unions that multiply", 20, "anyOf"),
        ("recursive intersections", 100, "schema"),
    ],
)
def test_a_costly_part_is_relaxed_and_the_tools_around_it_are_not(family, n, keyword):
    relaxed = too_costly([READ, *FAMILIES[family](n), PREFERENCES])
    assert ("f", keyword) in relaxed and {name for name, _ in relaxed} == {"f"}


def test_a_relaxed_enum_keeps_its_type_and_the_other_properties():
    tools = [tool("f", obj({"inner": obj({"big": {"enum": words(40_000)}}), "small": {"enum": ["kept"]}}))]
    assert [(each.path, each.keyword) for each in tag_of(tools).relaxed] == [
        ("/properties/inner/properties/big", "enum")
    ]
    assert '"kept"' in tag_of(tools).ebnf and words(40_000)[0] not in tag_of(tools).ebnf


def test_an_enum_of_5000_is_enforced_and_written_once_for_500_uses():
    values = words(5000)
    uses = [{"anyOf": [ref("E"), {"type": "null"}], "description": str(at)} for at in range(250)]
    uses += [{**ref("E"), "description": str(at)} for at in range(250)]
    tag = tag_of(
        [tool("f", obj({f"p{at}": use for at, use in enumerate(uses)}, **{"$defs": {"E": {"enum": values}}}))]
    )
    assert not tag.relaxed and tag.ebnf.count(values[0]) == 1


def test_a_schema_that_its_own_steps_do_not_cover_gets_the_requests_spare_ones():
    [costly] = FAMILIES["wide union at the root"](30)
    source = schemas.encode(costly["function"]["parameters"])
    assert schemas.read_parameters(source, False, len(source)).ran_out
    assert not too_costly([costly])
    assert len(Toolset.from_definitions([costly]).signature("f").shapes) == 30


@pytest.mark.real_data
@pytest.mark.parametrize("all_strict", [False, True])
def test_all_real_tools_together_are_within_the_budget(all_strict):
    tools = Toolset(Toolset.from_definitions(real_tools()), all_strict)
    assert not [each for each in tags.tag_for(tools, Choice(), None).relaxed if TOO_COSTLY in each.reason]


def test_a_request_gets_the_same_grammar_whatever_came_before_and_in_any_process():
    script = """
import sys, zlib
from glm_plugin import structural_tag
from tests.costly import FAMILIES
lists = [generate(24) for generate in FAMILIES.values()]
lists.append([{**each["function"], "name": f"t{at}"} for at, each in enumerate(sum(lists, []))])
tags = {at: structural_tag(lists[at]) for at in range(len(lists))[:: int(sys.argv[1])]}
print([zlib.crc32(tags[at].encode()) for at in sorted(tags)])
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script, step], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for step, seed in [("1", "1"), ("-1", "2")]
    )
    assert first == second


def test_no_response_changes_the_types_of_a_later_one():
    patterns = {letter: {"type": "string", "title": letter} for letter in "abcdefghijklmn"}
    tools = [tool("f", obj({}, patternProperties=patterns))]

    def arguments(keys):
        [found] = parse(call("f", dict.fromkeys(keys, "1")), tools, prompt=Start.ANSWER).tool_calls
        return json.loads(found.arguments)

    before = arguments(["ab", "z"])
    arguments(words(1000, 8, "abcdefghijklmn"))
    assert before == arguments(["ab", "z"]) == {"ab": "1", "z": 1}


def test_checking_a_value_against_a_recursive_union_is_bounded():
    branches = [{"type": "array", "items": ref("U"), "required": [str(at)]} for at in range(200)]
    [(_, parameters)] = Toolset.from_definitions(properties([ref("U")], U={"anyOf": branches})).checked
    node = parameters.signature.shapes[0].properties["p0"]
    assert not node.accepts(1) and node.accepts([[[1]]])


def test_editing_a_reordered_tool_changes_neither_the_argument_nor_a_later_result():
    sent = [tool("f", obj({"n": {**INTEGER, "enum": [1]}, "a": dict(TEXT)}, ["a"]))]
    original, tag = copy.deepcopy(sent), structural_tag(sent)
    schema = reorder_tools(sent)[0]["function"]["parameters"]
    schema["properties"]["n"]["enum"].append(2), schema["properties"]["a"].clear(), schema["required"].clear()
    assert sent == original == reorder_tools(sent)
    assert structural_tag(sent, parallel_tool_calls=False) != tag == structural_tag(original)


def bytes_freed_by_emptying(module):
    gc.collect()
    before = tracemalloc.get_traced_memory()[0]
    module._cache = SizedCache(0)
    gc.collect()
    return before - tracemalloc.get_traced_memory()[0]


@pytest.fixture
def traced_memory():
    gc.freeze()  # Otherwise each collection would go through all of pytest.
    tracemalloc.start()
    yield
    tracemalloc.stop()
    gc.unfreeze()


@each_family
def test_the_caches_hold_no_more_than_they_count(family, traced_memory):
    def serve(tools):
        tag_of(tools)
        for _, parameters in Toolset.from_definitions(tools).checked:
            for key in parameters.signature.keys:
                parameters.signature.field(key)

    serve(FAMILIES[family](40))
    for module in (key_order, tags, schemas):
        counted = module._cache.size
        assert bytes_freed_by_emptying(module) <= counted + 1000, module.__name__
