"""The patterns that we write, against Python's arithmetic and `re`."""

import random
import re
from decimal import Decimal

import pytest
import xgrammar
from xgrammar.testing import _is_grammar_accept_string as accepts

from glm_plugin.grammar import numbers
from glm_plugin.grammar.numbers import Bound
from glm_plugin.grammar.patterns import translate
from glm_plugin.grammar.rules import literal
from glm_plugin.schema.pattern_tree import read_pattern
from tests.patterns import random_pattern


def grammar_of(pattern):
    return xgrammar.Grammar.from_ebnf(f"root ::= Regex({literal(pattern)})")


@pytest.mark.parametrize(
    "text", ["0", "-0.5", "051", "1.", ".5", "1e5", "1E-05", "1e", "-", "1e999", "12.50e+2"]
)
def test_numbers_are_jsons(text):
    is_number = text != "1e999" and bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?", text))
    assert accepts(grammar_of(numbers.NUMBER), text) == is_number


@pytest.mark.parametrize("integer", [True, False])
def test_a_range_takes_exactly_its_numbers(integer):
    rng = random.Random(0)

    def number(places):
        return Decimal(rng.randint(-(10 ** rng.randint(0, 4)), 10 ** rng.randint(0, 4))).scaleb(
            -rng.randint(0, places)
        )

    for _ in range(300):
        low, high = (
            Bound(value, rng.random() < 0.5) if rng.random() < 0.85 else None
            for value in sorted([number(2), number(2)])
        )
        pattern = numbers.within(low, high, integer)
        grammar = pattern and grammar_of(pattern)
        edges = [
            bound.value + Decimal(step)
            for bound in (low, high)
            if bound
            for step in ("0", "0.000", "0.001", "-0.001", "1", "-1")
        ]
        for value in edges + [number(3) for _ in range(20)]:
            value = Decimal(int(value)) if integer else value + 0
            above = not low or value > low.value or (value == low.value and not low.exclusive)
            below = not high or value < high.value or (value == high.value and not high.exclusive)
            assert bool(grammar and accepts(grammar, f"{value:f}")) == (above and below), (low, high, value)


def test_a_pattern_is_exact_without_special_characters_and_refuses_no_match_with_them():
    rng, checked = random.Random(0), 0
    for _ in range(400):
        pattern = random_pattern(rng)
        translation = translate(read_pattern(pattern), ((ord("<"), ord("<")),))
        if not any(translation):
            continue
        plain, before = (regex is not None and grammar_of(f"#{regex.text}") for regex in translation)
        for _ in range(60):
            text = "".join(rng.choices("aab1.-<é", k=rng.randrange(6)))
            is_match = bool(re.search(pattern, text, re.ASCII))
            if "<" not in text:
                assert (plain and accepts(plain, "#" + text)) == is_match, (pattern, text)
            elif is_match:
                assert accepts(before, "#" + text.partition("<")[0]), (pattern, text)
            checked += 1
    assert checked > 15_000
