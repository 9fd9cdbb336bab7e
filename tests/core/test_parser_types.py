"""Typing values: repairs, unions and repeated keys."""

import pytest

from glm_plugin import Repair
from tests.core.parsing import calls_of, read
from tests.samples import INTEGER, TEXT, TOOLS, call, obj, tool

NUMBER, BOOLEAN, ARRAY, OBJECT = ({"type": name} for name in ("number", "boolean", "array", "object"))


@pytest.mark.parametrize(
    ("schema", "text", "value", "repair"),
    [
        (INTEGER, '"30"', 30, Repair.QUOTED_VALUE),
        (INTEGER, ' " -3 "\n', -3, Repair.QUOTED_VALUE),
        (NUMBER, '"1.5"', 1.5, Repair.QUOTED_VALUE),
        (BOOLEAN, '"false"', False, Repair.QUOTED_VALUE),
        (ARRAY, '"[' + '\\"item\\", ' * 50 + '1]"', ["item"] * 50 + [1], Repair.QUOTED_VALUE),
        (ARRAY, '[{\\"id\\": 1}]', [{"id": 1}], Repair.ESCAPED_JSON),
        (OBJECT, '{\\n  \\"a\\": \\"b\\\\n\\"\\n}', {"a": "b\n"}, Repair.ESCAPED_JSON),
        (ARRAY, "[" + "1, " * 200 + '\\"a\\"]', [1] * 200 + ["a"], Repair.ESCAPED_JSON),
        (NUMBER, ".5", 0.5, Repair.PYTHON_LITERAL),
        (INTEGER, "+1_000", 1000, Repair.PYTHON_LITERAL),
        (BOOLEAN, "True", True, Repair.PYTHON_LITERAL),
        (INTEGER, '"1.5"', '"1.5"', Repair.MISFIT_VALUE),
        (INTEGER, '"thirty"', '"thirty"', Repair.MISFIT_VALUE),
        (INTEGER, "true", "true", Repair.MISFIT_VALUE),
        (INTEGER, "1+2", "1+2", Repair.MISFIT_VALUE),
        (BOOLEAN, "1", "1", Repair.MISFIT_VALUE),
        (NUMBER, '"NaN"', '"NaN"', Repair.MISFIT_VALUE),
        (ARRAY, '[\\"\\ud800\\"]', '[\\"\\ud800\\"]', Repair.MISFIT_VALUE),
        ({"enum": ["a"]}, "b" * 100, "b" * 100, Repair.MISFIT_VALUE),
        (TEXT, '"30"', '"30"', None),
        ({"type": ["string", "integer"]}, '"30"', '"30"', None),
        ({"type": ["string", "boolean"]}, "True", "True", None),
        ({"enum": ["1", 1]}, "1", "1", None),
        (NUMBER, "\n 5 \n", 5, None),
        (ARRAY, " " * 300 + '[\n  "</arg_value>"\n]' + "\n" * 300, ["</arg_value>"], None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_is_repaired_only_where_no_string_fits(schema, text, value, repair):
    message = read(call("f", {"x": text}), [tool("f", obj({"x": schema}))])
    [(_, arguments)] = calls_of(message)
    assert repr(arguments) == repr({"x": value})
    assert message.repairs == ([repair] if repair else [])


def union(other):
    branches = [
        obj({"value": value, "note": TEXT, "kind": {"const": kind}}, ["value", "kind"])
        for kind, value in [("text", TEXT), ("other", other)]
    ]
    return [tool("store", {"oneOf": branches})]


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("note", [{}, {"note": "a long note " * 40}])
@pytest.mark.parametrize(
    ("other", "text", "typed"),
    [
        (INTEGER, "7", 7),
        (INTEGER, "7" * 100, int("7" * 100)),
        (BOOLEAN, "True", True),
        (ARRAY, "[" + '"item", ' * 100 + "1]", ["item"] * 100 + [1]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_later_key_decides_a_values_type_and_the_keys_keep_their_order(other, text, typed, note, gap):
    for kind, value in [("text", text), ("other", typed)]:
        message = read(call("store", {"value": text, **note, "kind": kind}, gap), union(other))
        [(_, arguments)] = calls_of(message)
        assert repr(arguments) == repr({"value": value, **note, "kind": kind})


def test_the_keys_that_are_there_decide_a_union_without_a_discriminator():
    branches = [obj({"value": INTEGER, "unit": TEXT}, ["value", "unit"]), obj({"value": TEXT}, ["value"])]
    for arguments in [{"value": "7"}, {"value": 7, "unit": "m"}]:
        assert calls_of(read(call("f", arguments), [tool("f", {"anyOf": branches})])) == [("f", arguments)]


def test_an_unfinished_call_keeps_a_value_that_waited_for_its_type():
    text = call("store", {"value": "7", "note": "abc"}).removesuffix("</arg_value></tool_call>")
    assert read(text, union(INTEGER)).tool_calls[0].arguments == '{"value": 7, "note": "abc'


@pytest.mark.parametrize("second", ["b", "b" * 500])
def test_the_first_of_two_equal_keys_wins(second):
    again = f"<arg_key>path</arg_key><arg_value>{second}</arg_value><arg_key>limit"
    message = read(call("read", {"path": "a", "limit": 1}).replace("<arg_key>limit", again), TOOLS)
    assert message.tool_calls[0].arguments == '{"path": "a", "limit": 1}'
    assert calls_of(message)[0][1]["path"] == "a" and message.repairs == [Repair.DUPLICATE_KEY]


def test_a_whole_number_fits_a_field_of_numbers_however_it_is_listed():
    tools = [tool("f", obj({"x": NUMBER, "y": {"enum": [0.5, "a"]}}))]
    message = read(call("f", {"x": 3, "y": 1}), tools)
    assert (message.tool_calls[0].arguments, message.repairs) == ('{"x": 3, "y": 1}', [])


@pytest.mark.parametrize(("takes_any_key", "key"), [(False, "x"), (True, " x ")])
def test_a_padded_key_is_trimmed_unless_the_tool_takes_any_key(takes_any_key, key):
    tools = [tool("f", obj({"x": TEXT}, additionalProperties=takes_any_key))]
    assert calls_of(read(call("f", {" x ": "a"}), tools)) == [("f", {key: "a"})]
