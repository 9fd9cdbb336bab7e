"""What the tag allows and blocks."""

import itertools

import pytest

import glm_plugin
from glm_plugin import SchemaError
from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.tag import tag_for
from glm_plugin.schema.toolset import Toolset
from tests.core.parsing import calls_of, read
from tests.grammar.masks import Sampler, allows, compile_tag, compiler, encode
from tests.samples import INTEGER, PING, READ, TEXT, TOOLS, call, obj, strict, tool

READ_A = call("read", {"path": "a"})
PINGED = call("ping")


def takes(schema, value, is_strict=False):
    """Whether a value passes as an argument, which must also hold where it is nested in JSON."""
    grammar = compile_tag([tool("f", obj({"x": schema, "nested": obj({"x": schema})}), strict=is_strict)])
    verdict = allows(grammar, call("f", {"x": value}))
    assert allows(grammar, call("f", {"nested": {"x": value}})) == verdict
    return verdict


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("separators", [(", ", ": "), (",", ":")])
@pytest.mark.parametrize("tools", [TOOLS, list(map(strict, TOOLS))], ids=["default", "strict"])
def test_keys_come_in_any_order_and_required_ones_must_come(gap, separators, tools):
    grammar, item = compile_tag(tools), {"prompt": "Tea?", "choices": ["yes.", "no"], "tag": "drink"}
    for count in range(4):
        for keys in itertools.permutations(item, count):
            text = call(
                "collect_preferences",
                {"items": [item, {key: item[key] for key in keys}]},
                gap,
                separators=separators,
            )
            assert allows(grammar, gap + text) == ({"prompt", "tag"} <= set(keys)), keys
    assert allows(grammar, call("read", {"limit": 1, "path": "a"}, gap))
    assert not allows(grammar, call("read", {"limit": 1}, gap))


@pytest.mark.parametrize(
    "text",
    [
        call("unknown"),
        call("read", {"path": "a", "other": "b"}),
        call("read", {"path": "a", "limit": "many"}),
        call("read", {"path": "a", "limit": "051"}),
        READ_A.replace("</tool_call>", "<arg_key>path</arg_key><arg_value>b</arg_value></tool_call>"),
        READ_A.replace("<arg_value>", "\n\n<arg_value>"),
        "<tool_call>ping",
        "<tool_call>read<arg_key>path</arg_key><arg_value>a",
    ],
)
def test_a_malformed_call_is_blocked(text):
    assert not allows(compile_tag(TOOLS), text)


def test_a_turn_may_end_without_the_calls_closer_once_the_required_keys_are_there():
    grammar = compile_tag(TOOLS)
    assert allows(grammar, READ_A.removesuffix("</tool_call>"))
    assert not allows(grammar, call("write", {"path": "a"}).removesuffix("</tool_call>"))


def test_a_closer_cannot_be_spelled_in_pieces():
    sampler = Sampler(compile_tag(TOOLS))
    pieces = ["<tool_call>read<arg_key>path</arg_key><arg_value>a", "</", "arg", "_value"]
    assert all(sampler.take(token) for piece in pieces for token in encode(piece))
    assert not sampler.take(*encode(">"))


NAMED = {"type": "function", "function": {"name": "read"}}
ALLOWED = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "read"}]}


@pytest.mark.parametrize(
    ("options", "allowed", "blocked"),
    [
        ({}, ["", "Hi.", f"a{READ_A}b{PINGED}c", f"{READ_A} no</think>{PINGED}"], []),
        ({"tool_choice": "none"}, ["Hi."], [READ_A]),
        (
            {"tool_choice": "required"},
            [READ_A, f"\n{READ_A}\n{PINGED}"],
            ["", "Hi.", READ_A + "Hi.", "\n" * 9 + READ_A],
        ),
        ({"tool_choice": NAMED}, [READ_A], [PINGED, READ_A * 2, "Hi."]),
        ({"tool_choice": ALLOWED}, ["Hi.", READ_A * 2], [PINGED]),
        ({"tool_choice": {**ALLOWED, "mode": "required"}}, [READ_A], ["Hi.", PINGED]),
        (
            {"parallel_tool_calls": False},
            [f"a{READ_A}b", "See `<tool_call>`."],
            [READ_A * 2, f"{READ_A} b {PINGED}"],
        ),
        ({"tool_choice": "required", "parallel_tool_calls": False}, [READ_A], [READ_A * 2]),
        (
            {"tool_choice": "required", "reasoning": True},
            [f"Hm.</think>{READ_A}"],
            [READ_A, "Hm.</think>Hi."],
        ),
    ],
    ids=lambda value: str(value)[:50] if isinstance(value, dict) else "",
)
def test_tool_choice(options, allowed, blocked):
    grammar = compile_tag(TOOLS, **options)
    assert [text for text in allowed + blocked if allows(grammar, text)] == allowed


def test_a_choice_of_an_undeclared_tool_is_refused():
    with pytest.raises(SchemaError, match="'read', which is not among the tools"):
        glm_plugin.structural_tag([PING], tool_choice=NAMED)


def test_the_tag_also_works_without_a_tokenizer():
    grammar = compiler().compile_structural_tag(glm_plugin.structural_tag(TOOLS, quoting="all"))
    assert allows(
        grammar, "See `<tool_call>`." + call("write", {"text": 'a "</arg_value>" b', "path": "c"}, "\n")
    )
    assert not allows(grammar, call("write", {"path": "c"}))


ODD = [
    'say "x"',
    "back\\slash",
    "two\nlines",
    "城市",
    "emoji 🚀",
    "a\x00b",
    '" | [^] ::= (',
    "-i",
    "\\u0041",
    "#",
]


@pytest.mark.parametrize("text", ODD)
def test_names_keys_and_enum_values_stay_text(text):
    inner = obj({text: {"enum": [text]}}, [text], additionalProperties=INTEGER)
    tools = [tool(text, obj({text: {"enum": [text]}, "inner": inner}, [text], additionalProperties=INTEGER))]
    grammar, arguments = compile_tag(tools), {text: text, "inner": {text: text, "other": 1}, "other": 2}
    assert allows(grammar, call(text, arguments))
    assert calls_of(read(call(text, arguments), tools)) == [(text, arguments)]
    assert not allows(grammar, call(text, {**arguments, text: "x"}))
    assert not allows(grammar, call(text, {"other": 2}))


@pytest.mark.parametrize("nest", [lambda value: value, lambda value: {"x": value}], ids=["arguments", "json"])
def test_undeclared_keys_pass_only_where_the_schema_invites_them(nest):
    def passes(schema, value):
        return allows(
            compile_tag([tool("f", obj(nest(schema)) if nest(0) else schema)]), call("f", nest(value))
        )

    open_object = obj({"city": INTEGER, "cities": INTEGER}, additionalProperties={"type": "boolean"})
    for key in ("cit", "citys", "town-name", "城", "tags[]", "City"):
        assert passes(open_object, {key: True, "city": 1}), key
    assert not passes(open_object, {"city": True})
    assert not passes(open_object, {"town": 1})
    assert not passes(obj({"city": INTEGER}), {"town": 1})
    assert passes({"type": "object"}, {"town": [1, {"a": None}]})
    patterned = obj({"city": INTEGER}, patternProperties={"^x-": INTEGER})
    assert (
        passes(patterned, {"x-a": 1})
        and not passes(patterned, {"y": 1})
        and not passes(patterned, {"x-a": True})
    )


def test_a_tool_without_parameters_takes_no_arguments():
    grammar = compile_tag([tool("f", {})])
    assert allows(grammar, call("f")) and not allows(grammar, call("f", {"a": 1}))


@pytest.mark.parametrize(("required", "optional"), [(2, 20), (10, 3), (30, 0), (200, 200)])
def test_wide_objects_still_need_each_required_key_and_reach_every_key(required, optional):
    keys = [f"k{n}" for n in range(required + optional)]
    grammar = compile_tag([tool("f", obj(dict.fromkeys(keys, INTEGER), keys[:required]))])
    order = keys[required:][::-1] + (keys[:required][::-1] if required <= 10 else keys[:required])
    assert allows(grammar, call("f", dict.fromkeys(order, 1)))
    assert not allows(grammar, call("f", dict.fromkeys([key for key in order if key != "k1"], 1)))


@pytest.mark.parametrize(
    ("schema", "inside", "outside"),
    [
        ({"type": "integer", "minimum": -5, "maximum": 600}, [-5, 0, 599, 600], [-6, 601, 3000]),
        ({"type": "number", "exclusiveMinimum": 0, "maximum": 1}, [1e-05, 0.5, 1, 1.0], [0, 1.01, -0.5]),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, [0.1, 1e20], [0]),
        (
            {"type": "string", "maxLength": 14},
            ["", "rm -rf ./build", "a < b", 'say "\n"', "中" * 14],
            ["rm -rf ./build/cache"],
        ),
        ({"type": "string", "minLength": 2}, ["ab", "<b>" * 99], ["a", ""]),
        ({"type": "string", "pattern": "^https://"}, ["https://a/<b>"], ["http://a"]),
        (
            {"type": "string", "pattern": r"^[A-Z]+-\d+(?:-\d+)*$"},
            ["AB-1", "A-1-22"],
            ["AB-", "AB-1-", "ab-1"],
        ),
        ({"type": "string", "pattern": "^(a|b)$|^c"}, ["a", "cd"], ["ab", "dc"]),
        ({"type": "string", "pattern": r"\d{2}"}, ["a12b"], ["a1b"]),
        ({"type": "string", "format": "date"}, ["2026-02-28"], ["2026-13-01", "today"]),
        ({"type": "string", "format": "uuid"}, ["123e4567-e89b-12d3-a456-426614174000"], ["123"]),
        (
            {"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 3},
            [[1, 2], [1, 2, 3]],
            [[], [1], [1] * 4],
        ),
        ({"type": "array", "prefixItems": [INTEGER, TEXT], "minItems": 2}, [[1, "a"], [1, "a", None]], [[1]]),
    ],
    ids=lambda value: str(value)[:60] if isinstance(value, dict) else "",
)
def test_bounds_are_free_by_default_and_hold_for_a_strict_tool(schema, inside, outside):
    assert all(takes(schema, value) for value in inside + outside)
    assert [value for value in inside + outside if takes(schema, value, is_strict=True)] == inside


def test_null_passes_where_the_default_is_null_unless_the_tool_is_strict():
    assert takes({"type": "integer", "default": None}, None)
    assert not takes({"type": "integer", "default": None}, None, is_strict=True)


def test_strict_and_other_tools_share_a_list():
    limited = obj({"n": {"type": "integer", "maximum": 5}})
    grammar = compile_tag([tool("loose", limited), tool("tight", limited, strict=True)])
    assert allows(grammar, call("loose", {"n": 9})) and not allows(grammar, call("tight", {"n": 9}))


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "integer", "enum": ["a"]}, 1),
        ({"allOf": [TEXT, INTEGER]}, 1),
        ({"$ref": "https://example.com/a.json"}, [1]),
        (obj({"again": {"$ref": "#/properties/x"}}, ["again"]), {}),
        ({"type": "string", "pattern": "^(?!a)"}, "b"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, 1),
        (False, 1),
    ],
)
def test_a_property_that_cannot_be_expressed_is_relaxed_and_counted(schema, value):
    tools = [READ, tool("f", obj({"x": schema}, ["x"]), strict=True)]
    assert {each.tool for each in tag_for(Toolset.from_definitions(tools), Choice(), None).relaxed} == {"f"}
    assert allows(compile_tag(tools), call("f", {"x": value})) and not allows(compile_tag(tools), call("f"))


def test_a_recursive_schema_holds_at_every_depth():
    tree = obj({"name": TEXT, "kids": {"type": "array", "items": {"$ref": "#"}}}, ["name"])
    grammar = compile_tag([tool("f", tree)])
    assert allows(grammar, call("f", {"kids": [{"kids": [{"name": "c"}], "name": "b"}], "name": "a"}))
    assert not allows(grammar, call("f", {"kids": [{"kids": [{}], "name": "b"}], "name": "a"}))


def test_a_long_list_of_wide_tools_and_a_long_enum_are_served():
    tools = [
        tool(f"f{n}", obj({f"k{n}_{key}": INTEGER for key in range(8)}, [f"k{n}_5"])) for n in range(300)
    ]
    grammar = compile_tag([*tools, tool("pick", obj({"x": {"enum": [f"v{n}" for n in range(3000)]}}))])
    assert allows(grammar, call("f299", {"k299_7": 1, "k299_5": 1}) + call("pick", {"x": "v2999"}))
    assert not allows(grammar, call("f299", {"k299_7": 1})) and not allows(
        grammar, call("pick", {"x": "v3000"})
    )
