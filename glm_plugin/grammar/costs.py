"""What each kind of rule costs to write and to compile, in steps of about a microsecond.

These were fitted to xgrammar 0.2.9 with GLM's vocabulary, on rules that its cache had not seen.
`benchmarks/costly.py` checks them. xgrammar computes a mask for each state that reads a byte, by
trying the tokens that could start there, so a state costs more the more characters it takes.
"""

from collections.abc import Iterable
from typing import NamedTuple

from glm_plugin.schema.pattern_tree import MAX_PATTERN_LENGTH, Ranges
from glm_plugin.schema.values import Values

# What a grammar may cost: an amount for the whole request, and a share that each tool brings along.
FOR_A_REQUEST = 640_000
FOR_A_BYTE_OF_SCHEMA = 4
# What a long list of real tools writes, by the size of its schemas.
BYTES_FOR_A_RULE = 45
BYTES_FOR_A_STATE = 11
BYTES_FOR_A_STATE_OF_A_NAME = 8

RULE = 30
KEY_ORDER_STATE = 45
NUMBER_RANGE = 200

_COUNTED_REPEAT = 3000
# This is eight times what it takes. It is spent in the HTTP process, where all other requests wait.
_PATTERN_CHARACTER = 64
_NUMBER_RANGE_CHARACTER = 5
_BYTE_IN_TRIE = 400
_BYTE = 5
# Only so many of a literal's bytes are cheap: the further its end, the longer each state takes.
_SHORT = 16
_BYTE_OF_LONG_LITERAL = 13
_PAIRS_FOR_A_STEP = 800
_RULES_OF_A_KEY = 4
_MOST_RULES_OF_A_REPEAT = 128


class Cost(NamedTuple):
    """Of one part of a grammar."""

    steps: int
    """What it would take if it were alone."""
    rules: int = 0
    states: int = 0
    """Those that read a byte."""


def of_pairs(rules: int, states: int) -> int:
    """Each state sets up a parser that goes through all rules, so a large grammar is quadratic."""
    return rules * states // _PAIRS_FOR_A_STEP


def of_rules(count: int) -> Cost:
    return Cost(count * RULE, count)


def _of_literals(count: int, size: int) -> int:
    """For `count` literals with `size` bytes in all."""
    short = min(size, count * _SHORT)
    return short * _BYTE + (size - short) * _BYTE_OF_LONG_LITERAL


def of_values(listed: Iterable[Values], spellings: int) -> Cost:
    steps = states = 0
    for values in listed:
        steps += _of_literals(len(values), values.size)
        states += values.size
    return Cost(RULE + spellings * steps, 2, spellings * states)


def of_keys(keys: list[str], spellings: int) -> Cost:
    text = "".join(keys)
    # JSON also spells each character outside ASCII as an escape.
    size = len(text) if text.isascii() else spellings * len(text.encode())
    steps = 2 * RULE * len(keys) + _of_literals(len(keys), size)
    return Cost(spellings * steps, _RULES_OF_A_KEY * len(keys), spellings * size)


def of_trie(keys: Iterable[str]) -> Cost:
    # A character of several bytes is several states, and each has more ways out.
    size = sum(len(char.encode()) ** 2 for key in keys for char in key)
    return Cost(_BYTE_IN_TRIE * size, size)


def of_translating(pattern: str) -> Cost:
    """For reading and rewriting a pattern, whether or not it is then used."""
    return Cost(_PATTERN_CHARACTER * min(len(pattern), MAX_PATTERN_LENGTH))


def of_number_range(pattern: str) -> Cost:
    # Most states take a class of digits, such as `[0-9]`.
    return Cost(_NUMBER_RANGE_CHARACTER * len(pattern), 2, len(pattern) // 5)


def of_repeat(least: int, most: int | None) -> Cost:
    """xgrammar writes a rule for each optional round of a counted repeat."""
    return Cost(_COUNTED_REPEAT, 1 if most is None else min(most - least, _MOST_RULES_OF_A_REPEAT))


def of_character_class(ranges: Ranges) -> int:
    def count(first: str, last: str) -> int:
        return sum(max(0, min(high, ord(last)) - max(low, ord(first)) + 1) for low, high in ranges)

    cost = 20 + 8 * count("\0", "\x7f") + 60 * count("a", "z") + 50 * count("A", "Z")
    cost += min(3000, 10 * count("\x80", "\U0010ffff"))
    # Most of the vocabulary is words with a space in front.
    return cost + 300 * count(" ", " ") * count("a", "z")
