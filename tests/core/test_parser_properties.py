"""What holds for any model output."""

import json
import random
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glm_plugin
from glm_plugin import Repair, Start, wire
from glm_plugin.template.sandbox import compile_template
from tests.core.parsing import calls_of, outcome, parse_in_pieces, read
from tests.rig.data import real_template, real_tools, template_index
from tests.samples import TEXT, TOOLS, call, obj, tool, valid_arguments

BRANCHES = [
    obj({"any": kind, "text": {"const": word}})
    for kind, word in [(TEXT, "other"), ({"type": ["integer", "array"]}, "list")]
]
MIXED = tool("mixed", obj({"any": {}, "list": {"type": "array"}, "maybe": {"type": ["string", "null"]}}))
ALL_TOOLS = [*TOOLS, MIXED, tool("union", {"oneOf": BRANCHES})]
PIECES = [
    *wire.MARKERS * 2,
    *["write", "read", "ping", "mixed", "path", "text", "limit", "list", "any", "other"],
    *[
        "\n",
        " ",
        "  ",
        "`",
        "```",
        "\n~~~",
        "[gMASK]",
        "<|user|>",
        "<",
        "</",
        "</arg_",
        '"',
        "\\",
        ".",
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        "7",
        "null",
        "中",
    ],
    *[
        '["',
        '"]',
        "</arg_key><arg_value>",
        "</arg_value></tool_call>",
        "some longer words to fill a piece " * 2,
    ],
    *[
        f"<tool_call>{name}<arg_key>{key}</arg_key><arg_value>"
        for name, key in [("write", "path"), ("mixed", "list"), ("union", "any")]
    ],
    *[f"<arg_key>{key}</arg_key><arg_value>" for key in ("text", "limit", "any", "list")],
    '["' + "long text " * 30,
    call("ping"),
    call("read", {"path": "a", "limit": 1}),
    call("write", {"path": "a", "text": "b"}, gap="\n"),
]
outputs = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
starts = st.sampled_from(list(Start))
endings = st.sampled_from(
    [(False, ""), (True, ""), (True, "</tool_call>"), (True, "</arg_value></tool_call>")]
)
cut_points = st.lists(st.integers(0, 400), max_size=60)


def refuse(constant):
    raise ValueError(constant)


def random_outputs(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        yield "".join(rng.choices(PIECES, k=rng.randrange(25))), rng.choice(list(Start))


@settings(max_examples=500)
@given(text=outputs | st.text(), cuts=cut_points, start=starts, ending=endings, drops_controls=st.booleans())
def test_result_does_not_depend_on_how_the_text_is_cut(text, cuts, start, ending, drops_controls):
    whole, streamed = (
        parse_in_pieces(text, edges, ALL_TOOLS, start, *ending, drops_controls=drops_controls)
        for edges in (None, cuts)
    )
    assert outcome(streamed) == outcome(whole)


def test_running_out_of_rereadings_does_not_depend_on_how_the_text_is_cut():
    for text, start in random_outputs(150, seed=2):
        read(f"Plain words first. {text * 8}", ALL_TOOLS, start, cut=len(text) % 2 == 0)


def test_a_call_is_valid_json_exactly_if_it_is_finished():
    for text, start in random_outputs(3000):
        streamed = parse_in_pieces(text, range(0, len(text), 4), ALL_TOOLS, start)
        for found in read(text, ALL_TOOLS, start).tool_calls + streamed.tool_calls:
            try:
                is_valid = isinstance(json.loads(found.arguments, parse_constant=refuse), dict)
            except ValueError:
                is_valid = False
            assert found.arguments and is_valid == found.finished, text


def test_no_text_is_lost():
    def characters(text):
        return Counter(re.findall("[a-z0-9中]", text))

    for text, start in random_outputs(5000, seed=1):
        message = glm_plugin.parse(text, ALL_TOOLS, prompt=start)
        if Repair.DUPLICATE_KEY not in message.repairs:
            kept = (
                message.reasoning
                + message.content
                + "".join(c.name + c.arguments for c in message.tool_calls)
            )
            assert characters(re.sub("|".join(wire.MARKERS), "", text)) <= characters(kept), text


@given(text=outputs)
def test_without_tools_the_answer_is_untouched(text):
    assert read(text, [], Start.CONTINUATION).content == text


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | outputs,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=4),
    max_leaves=8,
)


@given(
    value=st.lists(json_values, max_size=5),
    indent=st.sampled_from([None, 2]),
    gap=st.sampled_from(["", "\n"]),
)
def test_any_json_parses_back_even_with_markers_in_its_strings(value, indent, gap):
    message = read(call("mixed", {"list": value}, gap, indent=indent), ALL_TOOLS)
    assert calls_of(message) == [("mixed", {"list": value})]


@given(text=st.text(), gap=st.sampled_from(["", "\n"]))
def test_any_string_without_markers_parses_back(text, gap):
    assert calls_of(read(call("say", {"text": text}, gap), [tool("say", obj({"text": TEXT}))])) == [
        ("say", {"text": text})
    ]


@pytest.mark.real_data
@pytest.mark.parametrize(
    "file", [entry["file"] for entry in template_index() if entry["kind"] == "official"] or [None]
)
def test_arguments_rendered_by_an_official_template_parse_back_exactly(file):
    template, rng, checked = (
        compile_template(real_template(file.removesuffix(".jinja"))),
        random.Random(file),
        0,
    )
    words = [
        "plain",
        " spaced ",
        "中文",
        '"quoted"',
        "007",
        "a\\b\n",
        "<think>",
        "'</arg_value>'",
        "<tool_call>.",
    ]
    for definition in real_tools():
        name = definition["function"]["name"]
        for arguments in valid_arguments(definition, rng, 2, words=words):
            turn = {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"function": {"name": name, "arguments": arguments}}],
            }
            prompt = template.render(messages=[{"role": "user", "content": "Go."}, turn])
            message = read(prompt[prompt.index("<tool_call>") :], [definition])
            assert json.dumps(calls_of(message)) == json.dumps([(name, arguments)])
            checked += 1
    assert checked > 1400
