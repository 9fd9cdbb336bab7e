"""`glm-plugin parse` judges a text with a vocabulary of bytes. Its verdict must be the model vocabulary's."""

import json
import random

import pytest

from glm_plugin import Quoting, Start
from glm_plugin.cli import mask
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from tests.core.test_cli import run
from tests.corpus import SLIPS
from tests.grammar.damage import damaged
from tests.grammar.masks import compile_tag, first_refusal
from tests.rig.model import STOPS
from tests.samples import READ, TOOLS, call

READ_A = call("read", {"path": "a"})


def assert_same_verdict(tools, text, start, quoting, is_cut=False):
    expected = first_refusal(compile_tag(tools, prompt=start, quoting=quoting), text, not is_cut)
    found = mask.first_refusal(
        Turn(Toolset.from_definitions(tools), start=start, quoting=quoting), text, is_cut
    )
    assert (found is None) == (expected is None), (text, found, expected)
    if expected:
        taken, token = expected
        assert (found.refused is None) == (token in STOPS), (text, found, expected)
        assert len(taken) - 1 <= found.offset < len(taken) + len(token), (text, found, expected)


@pytest.mark.parametrize("quoting", Quoting)
def test_the_verdict_on_the_slips(quoting):
    for case in SLIPS:
        text = case["before"] + case.get("slip", "") + case.get("rest", "")
        start = Start.UNDECIDED if case["model"] == "glm-4.6" else Start.REASONING
        assert_same_verdict(case["request"]["tools"], text, start, quoting)


@pytest.mark.parametrize("quoting", Quoting)
def test_the_verdict_on_damaged_and_cut_calls(quoting):
    rng = random.Random(0)
    right = call("collect_preferences", {"items": [{"prompt": "然后 \0é 🙂?", "tag": "a<b"}]})
    right += call("write", {"path": "a", "text": "\t然后\r\n\0"}, gap="\n")
    for damage in rng.sample(list(damaged(right)), 30):
        assert_same_verdict(TOOLS, damage.text, Start.ANSWER, quoting)
    assert_same_verdict(TOOLS, right, Start.ANSWER, quoting)
    assert_same_verdict(TOOLS, right.rpartition("\t")[0], Start.ANSWER, quoting, is_cut=True)


@pytest.mark.parametrize(
    ("text", "options", "verdict"),
    [
        (READ_A, [], {"allowed": True}),
        (
            call("read"),
            [],
            {"allowed": False, "offset": 15, "after": "<tool_call>read", "refused": "</tool_call>"},
        ),
        ("<tool_call>re", [], {"allowed": False, "offset": 13, "after": "<tool_call>re", "refused": None}),
        ("<tool_call>re", ["--cut"], {"allowed": True}),
        ("No.", ["--tool-choice", "read"], {"allowed": False, "offset": 0, "after": "", "refused": "N"}),
        ("A <arg_key>.", [], {"allowed": False, "offset": 2, "after": "A ", "refused": "<arg_key>"}),
        ("A <arg_key>.", ["--quoting", "all"], {"allowed": True}),
    ],
)
def test_parse_prints_the_verdict(tmp_path, text, options, verdict):
    (tmp_path / "tools").write_text(json.dumps(READ))
    result = run("parse", "--tools", tmp_path / "tools", "--start", "answer", *options, input=text)
    assert json.loads(result.stdout)["grammar"] == verdict
