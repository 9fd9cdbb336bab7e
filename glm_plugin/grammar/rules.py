"""A growing EBNF grammar in which each distinct rule is written once."""

from collections.abc import Iterable, Sequence

from glm_plugin.schema.limits import MAX_GRAMMAR_RULES, SchemaError
from glm_plugin.vocabulary import Vocabulary

EMPTY = '""'
# Compiling one rule takes time quadratic in its size, so long lists are split.
_MAX_ALTERNATIVES = 256
_CROWDED = 12_000
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x20), 0x7F)} | {ord('"'): '\\"', ord("\\"): "\\\\"}


def literal(text: str) -> str:
    return f'"{text if text.isidentifier() else text.translate(_ESCAPES)}"'


def repeat(name: str, least: int, most: int | None) -> str:
    """A sequence of `name`, to put in front of something else."""
    if most == 0:
        return ""
    return f"{name}* " if (least, most) == (0, None) else f"{name}{{{least},{most or ''}}} "


class Family:
    """Rules that differ from use to use only in their numbered parameters, as in `str.format`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.start = ""

    def add(self, body: str) -> str:
        name = f"{{family}}s{len(self.lines)}"
        self.lines.append(f"{name} ::= {body}\n")
        return name


class Rules:
    def __init__(self, vocabulary: Vocabulary | None) -> None:
        self.vocabulary = vocabulary
        self.relaxed = False
        """Set by whoever writes a rule that allows more than the schema does."""
        self._lines: list[str] = []
        self._names: dict[str, str] = {}
        self._families: dict[tuple[object, ...], str] = {}
        self._count = 0

    def text(self, root: str) -> str:
        return f"root ::= {root}\n" + "".join(self._lines)

    @property
    def is_crowded(self) -> bool:
        """Past the size of about 400 real tools, rules should be spent sparingly."""
        return self._count > _CROWDED

    def reserve(self, rules: int = 1) -> str:
        """A name to `define` later, for a rule that refers to itself."""
        self._count += rules
        if self._count > MAX_GRAMMAR_RULES:
            raise SchemaError(
                f"the tools need more than the limit of {MAX_GRAMMAR_RULES} grammar rules. Send fewer."
            )
        return f"r{self._count}"

    def define(self, name: str, body: str) -> str:
        self._lines.append(f"{name} ::= {body}\n")
        return name

    def add(self, body: str) -> str:
        name = self._names.get(body)
        if name is None:
            name = self._names[body] = self.define(self.reserve(), body)
        return name

    def add_family(self, family: Family, arguments: Sequence[str]) -> str:
        key = family, *arguments
        if key not in self._families:
            name = self.reserve(len(family.lines) + 1)
            self._lines.append("".join(family.lines).format(*arguments, family=name))
            self._families[key] = self.choice([family.start.format(*arguments, family=name)])
        return self._families[key]

    def choice(self, alternatives: Iterable[str]) -> str:
        """A name for any one of `alternatives`."""
        ways = list(dict.fromkeys(alternatives))
        if len(ways) > _MAX_ALTERNATIVES:
            ways.sort()
            groups = (ways[at : at + _MAX_ALTERNATIVES] for at in range(0, len(ways), _MAX_ALTERNATIVES))
            ways = [self.shared(" | ".join(group)) for group in groups]
        body = " | ".join(ways)
        return body if body.isalnum() else self.add(body)

    def shared(self, body: str) -> str:
        """A rule that keeps its own states wherever it is used.

        xgrammar copies a rule without references into each alternative that starts with it, and
        takes the lookahead of a rule used once for exact. An alias prevents both.
        """
        return self.add(self.add(body))

    def regex(self, pattern: str, lookahead: str = "") -> str:
        """`pattern` must write an optional group as `(x|)`: xgrammar miscompiles `(ab+)?`."""
        body = f"Regex({literal(pattern)})"
        return self.shared(f"{body} (={lookahead})") if lookahead else self.add(body)

    def token(self, marker: str) -> str:
        """A marker as its one token, so that it cannot be spelled in pieces, if it has one."""
        if self.vocabulary is None or marker not in self.vocabulary.ids:
            return literal(marker)
        return f"Token({self.vocabulary.ids[marker]})"
