"""What each kind of rule costs to write and to compile, in steps of about a microsecond.

These were fitted to xgrammar 0.2.9 with GLM's vocabulary, on rules that its cache had not seen.
`benchmarks/costly.py` checks them. xgrammar computes a mask for each state that reads a byte, by
trying the tokens that could start there, so a state costs more the more characters it takes.
"""

from collections.abc import Iterable

from glm_plugin.schema.pattern_tree import Ranges
from glm_plugin.schema.values import Values

# What a grammar may cost: an amount for the whole request, and one that each tool brings along.
FOR_A_REQUEST = 640_000
FOR_A_BYTE_OF_SCHEMA = 4

RULES_THAT_DOUBLE_A_COST = 35_000
"""Each state sets up a parser for the whole grammar, so all costs grow with the number of rules."""

RULE = 30
KEY_ORDER_STATE = 45
COUNTED_REPEAT = 3000
PATTERN_CHARACTER = 8
"""For reading and rewriting a pattern, whether or not it is then used."""
NUMBER_RANGE = 200
NUMBER_RANGE_CHARACTER = 5
CHARACTER_IN_TRIE = 400

_BYTE = 5
# Only so many of a literal's bytes are cheap: the further its end, the longer each state takes.
_SHORT = 16
_BYTE_OF_LONG_LITERAL = 13


def of_literals(count: int, size: int) -> int:
    """For `count` literals with `size` bytes in all."""
    short = min(size, count * _SHORT)
    return short * _BYTE + (size - short) * _BYTE_OF_LONG_LITERAL


def of_values(listed: Iterable[Values]) -> int:
    return sum(of_literals(len(values), values.size) for values in listed)


def of_character_class(ranges: Ranges) -> int:
    def count(first: str, last: str) -> int:
        return sum(max(0, min(high, ord(last)) - max(low, ord(first)) + 1) for low, high in ranges)

    cost = 20 + 8 * count("\0", "\x7f") + 60 * count("a", "z") + 50 * count("A", "Z")
    cost += min(3000, 10 * count("\x80", "\U0010ffff"))
    # Most of the vocabulary is words with a space in front.
    return cost + 300 * count(" ", " ") * count("a", "z")
