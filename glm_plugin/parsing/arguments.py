"""One call's arguments as the text of a JSON object, and what they say about the tool's signature."""

from json.encoder import encode_basestring as quote
from typing import NamedTuple

from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.value_writer import TEXT_HELD, ValueWriter
from glm_plugin.schema.fields import AS_WRITTEN, Field, Reading
from glm_plugin.schema.nodes import Shape
from glm_plugin.schema.signature import Signature

_REPAIR_OF = {
    Reading.PYTHON_LITERAL: Repair.PYTHON_LITERAL,
    Reading.QUOTED: Repair.QUOTED_VALUE,
    Reading.ESCAPED: Repair.ESCAPED_JSON,
    Reading.MISFIT: Repair.MISFIT_VALUE,
}


class _Untyped(NamedTuple):
    """A value such as `7`, which one branch of a union takes as a string and another as a number."""

    separator: str
    key: str
    text: str


class Arguments:
    """Takes one argument at a time: `begin`, and then either `add_whole` or a `writer` and `add_written`.

    Where the parameters are a union, each argument narrows it ("Types" in docs/format.md). A value whose
    type depends on the branch waits for that, and what follows waits behind it to keep the keys in order.
    """

    __slots__ = (
        "_field",
        "_is_duplicate",
        "_key",
        "_ready",
        "_repairs",
        "_separator",
        "_signature",
        "_waiting",
        "_written",
    )
    _field: Field

    def __init__(self, signature: Signature, repairs: list[Repair]) -> None:
        """Repairs are added to the caller's list."""
        self._signature = signature
        self._repairs = repairs
        self._written: set[str] = set()
        self._ready = ["{"]
        self._waiting: list[str | _Untyped] = []
        self._key = self._separator = ""
        self._is_duplicate = False

    def has_required_keys(self) -> bool:
        return self._signature.is_satisfied_by(self._written)

    def declares(self, key: str) -> bool:
        return key in self._signature.keys

    def lacks(self, key: str) -> bool:
        """Whether `key` is declared and not yet written."""
        return key in self._signature.keys and key not in self._written

    def has_room_for(self, key: str) -> bool:
        """Like `lacks`, but a tool that takes any key has room for undeclared ones."""
        return key not in self._written and (key in self._signature.keys or self._signature.is_open)

    def lacking_keys(self) -> list[str]:
        return [key for key in self._signature.keys if key not in self._written]

    def begin(self, key: str) -> Field:
        signature = self._signature
        if key not in signature.keys and key.strip() in signature.keys and not signature.is_open:
            key = key.strip()
        self._key, self._separator = key, ", " if self._written else ""
        self._is_duplicate = key in self._written
        if self._is_duplicate:
            self._repairs.append(Repair.DUPLICATE_KEY)
        self._written.add(key)
        self._field = signature.field(key)
        return self._field

    def writer(self) -> ValueWriter:
        may_wait = len(self._signature.shapes) > 1 and self._field.takes_strings
        return ValueWriter(self._separator, self._key, self._field, streams_json=not may_wait)

    def add_whole(self, text: str) -> None:
        if not self._waits(text):
            value, reading = self._field.encode(text)
            self._add(f"{self._separator}{quote(self._key)}: {value}", reading, text)

    def add_written(self, writer: ValueWriter) -> None:
        text = writer.kept_text()
        if text is None or not self._waits(text):
            self._add(*writer.close(), text)

    def send(self, piece: str) -> None:
        """A piece of the present argument. Of two with one key, the first stands."""
        if not self._is_duplicate:
            (self._waiting if self._waiting else self._ready).append(piece)

    def send_unreadable(self, text: str) -> None:
        """Text that keeps the object from ever being valid JSON."""
        self._stop_waiting()
        self._ready.append(text)

    def close(self, finished: bool) -> None:
        if self._waiting:
            shapes = self._signature.shapes
            self._narrow_to([shape for shape in shapes if self._written.issuperset(shape.required)])
            self._stop_waiting()
        if finished:
            self._ready.append("}")

    def take(self) -> str:
        """The JSON text that has become certain since the last time."""
        text = "".join(self._ready)
        self._ready.clear()
        return text

    def _add(self, piece: str, reading: Reading, text: str | None) -> None:
        self.send(piece)
        if reading is not AS_WRITTEN:
            self._repairs.append(_REPAIR_OF[reading])
        if len(self._signature.shapes) > 1 and not self._is_duplicate:
            self._narrow_by(text)

    def _waits(self, text: str) -> bool:
        """Put the value aside if a later argument may decide its type."""
        if len(self._signature.shapes) == 1 or self._is_duplicate:
            return False
        # A long value may have gone out as a string already, unless it is JSON as it stands.
        if not self._field.is_ambiguous(text, with_repairs=len(text) < TEXT_HELD):
            return False
        self._waiting.append(_Untyped(self._separator, self._key, text))
        self._narrow_by(text)
        return True

    def _narrow_by(self, text: str | None) -> None:
        """Keep the branches that take the present argument. A long value says only that its key is there."""
        key, field = self._key, self._field
        if key not in self._signature.keys:
            return
        is_telling = text is not None and (len(text) < TEXT_HELD or text in field.words)
        meanings = field.meanings(text) if text is not None and is_telling else []

        def takes_it(shape: Shape) -> bool:
            if key not in shape.properties:
                return bool(shape.extra)
            return not meanings or any(shape.properties[key].accepts(value, 1) for value in meanings)

        self._narrow_to(list(filter(takes_it, self._signature.shapes)))
        if len(self._signature.shapes) == 1:
            self._stop_waiting()

    def _narrow_to(self, shapes: list[Shape]) -> None:
        """Arguments that fit no branch leave all of them open."""
        if 0 < len(shapes) < len(self._signature.shapes):
            self._signature = Signature(shapes)

    def _stop_waiting(self) -> None:
        for item in self._waiting:
            if isinstance(item, str):
                self._ready.append(item)
                continue
            value, reading = self._signature.field(item.key).encode(item.text)
            self._ready.append(f"{item.separator}{quote(item.key)}: {value}")
            if reading is not AS_WRITTEN:
                self._repairs.append(_REPAIR_OF[reading])
        self._waiting.clear()
