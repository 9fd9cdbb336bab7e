"""A growing EBNF grammar in which each distinct rule is written once.

Methods that take a `body` or `alternatives` take EBNF, and return the name of a rule. Any text of
the client's must go through `literal` first.
"""

from collections.abc import Iterable

from glm_plugin.grammar.account import Account
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.relaxation import Relaxation
from glm_plugin.vocabulary import Vocabulary

EMPTY = '""'
# Compiling one rule takes time quadratic in its size, so long lists are split.
_MAX_ALTERNATIVES = 256
_MAX_MERGED_LENGTH = 80
_CROWDED = 12_000
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), 0x7F)} | {ord('"'): '\\"', ord("\\"): "\\\\"}


def literal(text: str) -> str:
    return f'"{text if text.isidentifier() else text.translate(_ESCAPES)}"'


def repeat(name: str, least: int, most: int | None) -> str:
    """A sequence of `name`, to put in front of something else. `most` is None for no limit."""
    if most == 0:
        return ""
    if most is None:
        return f"{name}* " if least == 0 else f"{name}{{{least},}} "
    return f"{name}{{{least},{most}}} "


class Rules:
    """The rules, what they have cost, and where they allow more than the schemas do."""

    def __init__(self, vocabulary: Vocabulary | None, account: Account) -> None:
        self.vocabulary = vocabulary
        self.account = account
        self._relaxed: list[Relaxation] = []
        self._lines: list[str] = []
        self._names: dict[str, str] = {}
        self.count = 0

    def text(self, root: str) -> str:
        return f"root ::= {root}\n" + "".join(self._lines)

    def reserve(self) -> str:
        """A name to `define` later, for a rule that refers to itself."""
        self.count += 1
        return f"r{self.count}"

    def define(self, name: str, body: str) -> str:
        self._lines.append(f"{name} ::= {body}\n")
        return name

    def add(self, body: str) -> str:
        name = self._names.get(body)
        if name is None:
            # This is `define(reserve(), body)`, written out because a request runs it thousands of times.
            self.count += 1
            name = self._names[body] = f"r{self.count}"
            self._lines.append(f"{name} ::= {body}\n")
        return name

    def choice(self, alternatives: Iterable[str]) -> str:
        """A name for any one of `alternatives`."""
        ways = list(dict.fromkeys(alternatives))
        if len(ways) > _MAX_ALTERNATIVES:
            ways.sort()
            groups = (ways[at : at + _MAX_ALTERNATIVES] for at in range(0, len(ways), _MAX_ALTERNATIVES))
            ways = [self.shared(" | ".join(group)) for group in groups]
        body = " | ".join(ways)
        is_a_name = body.isalnum()
        return body if is_a_name else self.add(body)

    def alias(self, name: str) -> str:
        """A second name, through which a rule keeps its own states wherever it is used.

        xgrammar copies a rule without references into each alternative that starts with it, and
        takes the lookahead of a rule used once for exact. An alias prevents both.
        """
        return self.add(name)

    def shared(self, body: str) -> str:
        """A rule that is reached through an alias."""
        return self.alias(self.add(body))

    def alternative(self, text: str) -> str:
        """`text`, to be one of several alternatives.

        xgrammar merges the common ends of alternatives one byte at a time, each time with a pass over
        them all. So a long text gets a rule of its own.
        """
        return literal(text) if len(text) <= _MAX_MERGED_LENGTH else self.shared(literal(text))

    def regex(self, pattern: str, lookahead: str = "") -> str:
        """`pattern` must write an optional group as `(x|)`: xgrammar miscompiles `(ab+)?`."""
        body = f"Regex({literal(pattern)})"
        return self.shared(f"{body} (={lookahead})") if lookahead else self.add(body)

    def token(self, marker: str) -> str:
        """A marker as its one token, so that it cannot be spelled in pieces, if it has one."""
        if self.vocabulary is None or marker not in self.vocabulary.ids:
            return literal(marker)
        return f"Token({self.vocabulary.ids[marker]})"

    @property
    def is_crowded(self) -> bool:
        """Whether rules are to be spent sparingly: past about 600 real tools, or half the budget."""
        return self.count > _CROWDED or self.account.is_half_spent

    def relax(self, path: str, keyword: str, reason: str) -> None:
        self._relaxed.append(Relaxation(path, keyword, reason))

    def relax_bounds(self, shape: Shape, keywords: Iterable[str], reason: str) -> None:
        """Record those of `keywords` that a strict tool states for `shape`."""
        for keyword in keywords:
            for part in shape.parts:
                if keyword in part.bounds:
                    self.relax(part.path, keyword, reason)

    def take_relaxed(self) -> list[Relaxation]:
        """What was relaxed since this was last called."""
        taken, self._relaxed = self._relaxed, []
        return taken
