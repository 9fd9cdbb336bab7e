"""Following a JSON array or object as it arrives, so that it can be sent before it ends."""

import re
from enum import Enum, auto

from glm_plugin.schema.fields import JSON_SPACE

_STRING_BODY = r'(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+'
# Nothing is sent early that a client's decoder could choke on, as it cannot be taken out again.
_MAX_DEPTH = 128
_DIGITS = "[0-9]{1,320}+"
_NUMBER = rf"-?(?:0|(?=[1-9]){_DIGITS})(?:\.{_DIGITS})?(?:[eE][+-]?{_DIGITS})?"
_SCALAR = rf"(?:{_NUMBER}|true|false|null)(?=[ \t\r\n,\]}}])"
_TOKEN = re.compile(rf'[ \t\r\n]*+(?:([\[\]{{}},:])|(")(?:{_STRING_BODY}("))?|({_SCALAR}))')
_STRING_REST = re.compile(rf'{_STRING_BODY}(")?')
_SCALAR_BEGINNING = re.compile(r"[-+.0-9a-zE]{0,1000}")
_ESCAPE_BEGINNING = re.compile(r"(?:\\(?:u[0-9a-fA-F]{0,3})?)?")


class _Expected(Enum):
    """What JSON's syntax allows next."""

    VALUE = auto()
    VALUE_OR_CLOSER = auto()
    KEY = auto()
    KEY_OR_CLOSER = auto()
    COLON = auto()
    COMMA_OR_CLOSER = auto()


# `_advance` runs for every token of a long value, and finds a global sooner than an enum's member.
_VALUE, _VALUE_OR_CLOSER, _KEY, _KEY_OR_CLOSER, _COLON, _COMMA_OR_CLOSER = _Expected
# The shortest text after which a closer may come, in the states where it may not.
_FILLER = {_VALUE: "null", _KEY: '"": null', _COLON: ": null"}
_CLOSER = {"[": "]", "{": "}"}


class JsonPrefix:
    """Checks each character once. It holds back at most one unfinished number, word or escape."""

    __slots__ = ("_closers", "_expected", "_in_string", "_tail", "broken")

    def __init__(self) -> None:
        self.broken = False
        """Whether no further text could make it JSON."""
        self._closers: list[str] = []
        """The bracket that each open array or object awaits, outermost first."""
        self._expected = _VALUE
        self._in_string = False
        self._tail = ""

    @property
    def in_string(self) -> bool:
        return self._in_string and not self._tail and not self.broken

    def completion(self) -> str:
        """The text that makes all that `feed` has returned a whole JSON value."""
        closing_quote = '"' if self._in_string else ""
        return closing_quote + _FILLER.get(self._expected, "") + "".join(reversed(self._closers))

    def feed(self, text: str) -> str:
        """Return the part that extends the valid prefix."""
        if self.broken:
            return ""
        text = self._tail + text
        pos = self._advance(text)
        tail = text[pos:]
        if not self._in_string:
            tail = tail.lstrip(JSON_SPACE)
            pos = len(text) - len(tail)
        self._tail = tail
        self.broken = not (_ESCAPE_BEGINNING if self._in_string else _SCALAR_BEGINNING).fullmatch(tail)
        return text[:pos]

    def _advance(self, text: str) -> int:
        """Move through the tokens of `text` while they are valid, and return where that stops."""
        pos, closers, expected, in_string = 0, self._closers, self._expected, self._in_string
        while True:
            if in_string and (rest := _STRING_REST.match(text, pos)):
                pos = rest.end()
                if not rest[1]:
                    break
                in_string = False
            token = _TOKEN.match(text, pos)
            if token is None:
                break
            sign, opening_quote, closing_quote, _ = token.groups()
            if sign == ",":
                if expected is not _COMMA_OR_CLOSER or not closers:
                    break
                expected = _KEY if closers[-1] == "}" else _VALUE
            elif sign == ":":
                if expected is not _COLON:
                    break
                expected = _VALUE
            elif sign in ("]", "}"):
                if not closers or closers[-1] != sign or expected in (_VALUE, _KEY, _COLON):
                    break
                closers.pop()
                expected = _COMMA_OR_CLOSER
            elif opening_quote and expected in (_KEY, _KEY_OR_CLOSER):
                expected, in_string = _COLON, not closing_quote
            elif expected not in (_VALUE, _VALUE_OR_CLOSER) or (sign and len(closers) == _MAX_DEPTH):
                break
            elif sign:
                closers.append(_CLOSER[sign])
                expected = _VALUE_OR_CLOSER if sign == "[" else _KEY_OR_CLOSER
            else:
                expected, in_string = _COMMA_OR_CLOSER, bool(opening_quote and not closing_quote)
            pos = token.end()
        self._expected, self._in_string = expected, in_string
        return pos
