"""Turning one argument into JSON text while it is still arriving."""

import re
from json.encoder import encode_basestring as quote

from glm_plugin.parsing.json_prefix import JsonPrefix
from glm_plugin.schema.fields import JSON_SPACE, Field, Reading

# A shorter value is typed as a whole, so it never has to be taken back.
_JSON_HELD = 256
TEXT_HELD = 40
_MAY_BE_SCALAR = re.compile(r"\s*+(?:[-+.0-9eE]*+|[A-Za-z]{1,5})\s*+")


class ValueWriter:
    """Gives `"key": value` in pieces.

    A string is forgotten as it is sent. A long array or object is sent as far as it is valid, and
    kept: if it goes wrong later, it is closed and the key is written again, with the right value.
    """

    __slots__ = (
        "_checked",
        "_decide_at",
        "_field",
        "_is_string",
        "_json",
        "_label",
        "_parts",
        "_sent",
        "_separator",
        "_valid",
        "length",
    )

    def __init__(self, separator: str, key: str, field: Field) -> None:
        self._separator = separator
        self._label = quote(key) + ": "
        self._field = field
        self._parts: list[str] = []
        self.length = 0
        self._decide_at = TEXT_HELD
        self._is_string = False
        self._json: JsonPrefix | None = None
        self._checked = 0
        """How many parts `_json` has seen."""
        self._valid: list[str] = []
        """What it passed and is not yet sent."""
        self._sent = 0

    def write(self, text: str) -> None:
        self._parts.append(text)
        self.length += len(text)

    def flush(self) -> str:
        """What can be sent now."""
        if self._is_string:
            return self._string_piece()
        if self._json is not None:
            return self._json_piece()
        if self.length < self._decide_at:
            return ""
        self._decide_at = 2 * self.length
        field, text = self._field, self._text()
        start = text.lstrip()[:1]
        if start in field.openers:
            self._json = JsonPrefix()
            return self._json_piece()
        may_be_typed = _MAY_BE_SCALAR.fullmatch(text) or (start in "[{(" and not field.is_text)
        if (field.json_types and may_be_typed) or any(word.startswith(text) for word in field.words):
            return ""
        self._is_string = True
        return self._separator + self._label + '"' + self._string_piece()

    def kept_text(self) -> str | None:
        """All the text so far, unless some of it was sent as a string."""
        return None if self._is_string else self._text()

    def whole_json(self) -> str | None:
        """The value, if the text so far is all of a JSON value that the field takes."""
        return None if self._is_string else self._field.as_json(self._text())

    def in_json_string(self) -> bool:
        if self._json is None:
            if self._is_string or not self._text().lstrip(JSON_SPACE).startswith(self._field.openers):
                return False
            self._json = JsonPrefix()
        self._check(self._json)
        return self._json.in_string

    def truncate(self, length: int) -> None:
        """Give back JSON text that turned out to lie beyond the value's end."""
        self._parts, self.length = [self._text()[:length]], length
        if self._json is not None:
            self._json.broken = True

    def close(self, as_json: str | None = None) -> tuple[str, Reading]:
        """The rest of a value that has ended. `as_json` saves checking it again."""
        field = self._field
        if self._is_string:
            return self._string_piece() + '"', Reading.AS_WRITTEN if field.is_text else Reading.MISFIT
        text = self._text()
        value, reading = field.encode(text) if as_json is None else (as_json, Reading.AS_WRITTEN)
        if self._sent and reading is Reading.AS_WRITTEN and not value.startswith('"'):
            return text[self._sent :].rstrip(JSON_SPACE), reading
        return self._restart() + value, reading

    def abandon(self) -> str:
        """The rest of a value that never ended."""
        if self._is_string:
            return self._string_piece()
        text = self._text()
        if text.lstrip(JSON_SPACE).startswith(self._field.openers):
            whole = JsonPrefix()
            whole.feed(text)
            if not whole.broken:
                return text[self._sent :] if self._sent else self._restart() + text
        return self._restart() + quote(text)[:-1]

    def _restart(self) -> str:
        """The key, after closing what was sent under it."""
        if self._sent and self._json is not None:
            return f"{''.join(self._valid)}{self._json.completion()}, {self._label}"
        return self._separator + self._label

    def _text(self) -> str:
        return "".join(self._parts)

    def _string_piece(self) -> str:
        piece = quote(self._text())[1:-1]
        self._parts.clear()
        return piece

    def _check(self, json: JsonPrefix) -> None:
        self._valid.append(json.feed("".join(self._parts[self._checked :])))
        self._checked = len(self._parts)

    def _json_piece(self) -> str:
        if self._json is None or self.length < _JSON_HELD:
            return ""
        self._check(self._json)
        if self._json.broken:
            return ""
        valid = "".join(self._valid)
        self._valid.clear()
        piece = valid if self._sent else self._restart() + valid
        self._sent += len(valid)
        return piece
