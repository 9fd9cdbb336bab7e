"""Turning one argument into JSON text while it is still arriving: "What is held back" in docs/format.md."""

import re
from json.encoder import encode_basestring as quote

from glm_plugin.parsing.json_prefix import JsonPrefix
from glm_plugin.schema.fields import AS_WRITTEN, JSON_SPACE, Field, Reading

# A shorter value is typed as a whole, so it never has to be taken back.
_JSON_HELD = 256
TEXT_HELD = 40
_MAY_BE_SCALAR = re.compile(r"\s*+(?:[-+.0-9eE]*+|[A-Za-z]{1,5})\s*+")


class ValueWriter:
    """Gives `"key": value` in pieces: `flush` any number of times, and then `close` or `abandon`.

    The text is held until its beginning shows what it is. A string is then forgotten as it is sent. A long
    array or object is sent as far as it is valid, and kept: if it goes wrong later, what was sent is
    closed and the key is written again, with the right value.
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
        "_streams_json",
        "_valid",
        "_whole_json",
        "length",
    )

    def __init__(self, separator: str, key: str, field: Field, streams_json: bool) -> None:
        self.length = 0
        self._separator = separator
        self._label = quote(key) + ": "
        self._field = field
        self._streams_json = streams_json
        self._parts: list[str] = []
        self._decide_at = TEXT_HELD
        """The length at which to look at the text again. It doubles, which keeps the looking linear."""
        self._is_string = False
        self._json: JsonPrefix | None = None
        """Follows the text once it is taken for an array or an object."""
        self._checked = 0
        """How many parts `_json` has seen."""
        self._valid: list[str] = []
        """What it passed and is not yet sent."""
        self._sent = 0
        """How many characters have gone out as JSON."""
        self._whole_json: str | None = None
        """What `is_whole_json` found, which saves `close` from decoding the text again."""

    def write(self, text: str) -> None:
        self._parts.append(text)
        self.length += len(text)

    def flush(self) -> str:
        """What can be sent now."""
        if self._is_string:
            return self._string_piece()
        if self._json is None and self.length >= self._decide_at:
            self._decide_at = 2 * self.length
            text = self._text()
            if text.lstrip().startswith(self._field.openers):
                self._json = JsonPrefix()
            elif self._can_only_be_string(text):
                self._is_string = True
                return self._separator + self._label + '"' + self._string_piece()
        if self._json is not None and self._streams_json and self.length >= _JSON_HELD:
            return self._json_piece(self._json)
        return ""

    def kept_text(self) -> str | None:
        """All the text so far, unless some of it was sent as a string."""
        return None if self._is_string else self._text()

    def is_whole_json(self) -> bool:
        """Whether the text is all of a JSON value that the field takes. If so, no more may be written."""
        self._whole_json = self._field.as_json(self._text())
        return self._whole_json is not None

    def in_json_string(self) -> bool:
        """Whether the text is the start of an array or an object, and stops inside one of its strings."""
        if self._json is None:
            if not self._text().lstrip(JSON_SPACE).startswith(self._field.openers):
                return False
            self._json = JsonPrefix()
        self._check(self._json)
        return self._json.in_string

    def truncate(self, length: int) -> None:
        """Give back JSON text that turned out to lie beyond the value's end."""
        self._parts, self.length = [self._text()[:length]], length
        if self._json is not None:
            self._json.broken = True

    def close(self) -> tuple[str, Reading]:
        """The rest of a value that has ended, and how it was understood."""
        if self._is_string:
            return self._string_piece() + '"', AS_WRITTEN if self._field.is_text else Reading.MISFIT
        text = self._text()
        value, reading = (self._whole_json, AS_WRITTEN) if self._whole_json else self._field.encode(text)
        if self._sent and reading is AS_WRITTEN and not value.startswith('"'):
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
        return self._restart() + quote(text).removesuffix('"')

    def _can_only_be_string(self, text: str) -> bool:
        """Whether every value that begins with `text` is a string, and not a listed one."""
        field = self._field
        # Where no free string fits, almost any text may yet be repaired into one of the other types.
        if field.json_types and (not field.is_text or _MAY_BE_SCALAR.fullmatch(text)):
            return False
        return not any(word.startswith(text) for word in field.words)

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

    def _json_piece(self, json: JsonPrefix) -> str:
        self._check(json)
        if json.broken:
            return ""
        valid = "".join(self._valid)
        self._valid.clear()
        piece = valid if self._sent else self._restart() + valid
        self._sent += len(valid)
        return piece
