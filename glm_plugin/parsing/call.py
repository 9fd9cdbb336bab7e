"""Reading one call, from its name to its closer."""

import re
from collections.abc import Callable
from json.encoder import encode_basestring as quote

from glm_plugin.parsing.cursor import ANY_CALL_MARKER, END, Cursor
from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.head import NAME_REACH, Head
from glm_plugin.parsing.value_reader import STRUCTURE_AFTER_VALUE, Ending, ValueReader
from glm_plugin.parsing.value_writer import TEXT_HELD, ValueWriter
from glm_plugin.schema.fields import Reading
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, VALUE, VALUE_END

# Shortcuts through the states below, for the usual text. They must read it as the states would.
_USUAL_KEY = re.compile(rf"(\n?){KEY}([^<]*+){KEY_END}\n?{VALUE}|\n?{CALL_END}")
_USUAL_VALUE_END = tuple(VALUE_END + gap + marker for gap in ("", "\n") for marker in STRUCTURE_AFTER_VALUE)
_SIGN_IN_VALUE = re.compile("<(?:/?arg_|/?tool_call>)")
_REPAIR_OF = {Reading.PYTHON_LITERAL: Repair.PYTHON_LITERAL, Reading.MISFIT: Repair.MISFIT_VALUE}


class CallScanner:
    """Each state is a method that returns whether it got anywhere."""

    __slots__ = (
        "_cursor",
        "_gathered",
        "_is_duplicate",
        "_key",
        "_newline_layout",
        "_pieces",
        "_signature",
        "_state",
        "_tools",
        "_value",
        "_written",
        "awaited",
        "finished",
        "name",
        "repairs",
        "stray_text",
    )

    def __init__(self, cursor: Cursor, tools: Toolset, head: Head) -> None:
        cursor.pos += head.length
        self.name = head.name
        self.finished: bool | None = None
        """None while the call goes on."""
        self.repairs = [Repair.STRAY_TAG] if head.repeated_opener else []
        self.stray_text: list[str] = []
        """Text among the arguments that belongs to none of them."""
        self.awaited = ">"
        """Until this arrives, there is no hurry to read on."""
        self._cursor = cursor
        self._tools = tools
        self._signature = tools.signature(head.name)
        self._state: Callable[[CallScanner], bool] = CallScanner._between_arguments
        self._pieces = ["{"]
        self._gathered: list[str] = []
        self._written: set[str] = set()
        self._key = ""
        self._is_duplicate = False
        self._value: ValueReader | None = None
        self._newline_layout = False

    def read(self) -> str:
        """Read as far as the text allows, and return the next piece of the arguments' JSON."""
        while self.finished is None and self._state(self):
            pass
        piece = "".join(self._pieces)
        self._pieces.clear()
        return piece

    def _between_arguments(self) -> bool:
        cursor = self._cursor
        if not self._gathered and (usual := _USUAL_KEY.match(cursor.text, cursor.pos)):
            if usual[2] is not None:
                cursor.pos = usual.end()
                self._newline_layout = bool(usual[1])
                self._key = usual[2]
                return self._begin_value()
            if self._signature.is_satisfied_by(self._written):
                cursor.pos = usual.end()
                return self._end(finished=True)

        self.awaited = ">"
        marker = self._gather()
        is_stray = self._is_stray(marker) if marker in (CALL, CALL_END, VALUE) else False
        if marker is None or is_stray is None:
            return False
        # An opener that is not stray belongs to the next call.
        text = self._collect("" if marker == CALL and not is_stray else marker)
        if is_stray:
            self._set_aside(text)
            self.repairs.append(Repair.STRAY_TAG)
            return True
        if marker in (KEY_END, VALUE, VALUE_END):
            return self._meet_misplaced(text, marker)
        self._set_aside(text)
        if marker == KEY:
            self._newline_layout = text == "\n"
            return self._enter(CallScanner._in_key)
        return self._end(finished=True) if marker == CALL_END else self._end_without_closer()

    def _meet_misplaced(self, text: str, marker: str) -> bool:
        key = text.strip()
        if not key and marker != VALUE:
            self.repairs.append(Repair.STRAY_TAG)
            return True
        if marker == KEY_END:
            self._key = key
            self.repairs.append(Repair.MISSING_KEY_OPENER)
            return self._enter(CallScanner._before_value)
        unwritten = [declared for declared in self._signature.keys if declared not in self._written]
        if marker == VALUE and (key in unwritten or (not key and len(unwritten) == 1)):
            self._key = key or unwritten[0]
            self.repairs += (
                [Repair.MISSING_KEY_OPENER, Repair.MISSING_KEY_CLOSER] if key else [Repair.MISSING_KEY]
            )
            return self._begin_value()
        return self._break(text + marker)

    def _is_stray(self, marker: str) -> bool | None:
        """Whether the marker under the cursor stands for another, or for none. None until it is known."""
        if marker == CALL_END and self._signature.is_satisfied_by(self._written):
            return False
        following = self._after(marker, reach=1 if marker == CALL_END else NAME_REACH)
        if following is None:
            return None
        if marker != CALL_END and following[0] in self._signature.keys and following[1] == KEY_END:
            return True
        return following == ("", KEY) or (marker == CALL and following == ("", END))

    def _after(self, marker: str, reach: int = NAME_REACH) -> tuple[str, str] | None:
        """The word and the marker that follow the marker under the cursor."""
        following = self._cursor.word_and_marker(self._cursor.pos + len(marker), reach)
        return following and (following[0].strip(), following[1])

    def _in_key(self) -> bool:
        marker = self._gather()
        if marker is None:
            self.awaited = VALUE
            return False
        following = self._after(marker, reach=1) if marker in (KEY, VALUE_END) else ()
        if following is None:
            return False
        own_marker = "" if marker == CALL else marker
        text = self._collect(own_marker)
        if marker == KEY_END:
            self._key = text
            return self._enter(CallScanner._before_value)
        if text.strip() and (marker == VALUE or following == ("", VALUE)):
            self._key = text.strip()
            self.repairs.append(Repair.MISSING_KEY_CLOSER)
            return self._begin_value() if marker == VALUE else self._enter(CallScanner._before_value)
        if marker in (KEY, CALL_END) and not text.strip():
            self.repairs.append(Repair.STRAY_TAG)
            return marker == KEY or self._end(finished=True)
        return self._break(KEY + text + own_marker)

    def _before_value(self) -> bool:
        cursor = self._cursor
        self._gathered.append(cursor.take_space())
        following = self._after(KEY) if cursor.text.startswith(KEY, cursor.pos) else ("", "")
        if cursor.is_undecided() or following is None:
            self.awaited = ">"
            return False
        space = self._collect("")
        if following[1] == VALUE_END:
            cursor.skip(KEY)
            self.repairs.append(Repair.MISSING_VALUE_OPENER)
            return self._begin_value()
        if cursor.skip(VALUE):
            return self._begin_value()
        if cursor.skip(KEY_END):
            self.repairs.append(Repair.STRAY_TAG)
            return True
        if cursor.pos == len(cursor.text) or cursor.text.startswith(STRUCTURE_AFTER_VALUE, cursor.pos):
            return self._break(KEY + self._key + KEY_END + space)
        self.repairs.append(Repair.MISSING_VALUE_OPENER)
        return self._begin_value(space.removeprefix("\n") if self._newline_layout else space)

    def _begin_value(self, beginning: str = "") -> bool:
        cursor, signature, key = self._cursor, self._signature, self._key
        if key not in signature.keys and key.strip() in signature.keys and not signature.is_open:
            key = self._key = key.strip()
        field = signature.field(key)
        separator = ", " if self._written else ""
        self._is_duplicate = key in self._written
        if self._is_duplicate:
            self.repairs.append(Repair.DUPLICATE_KEY)
        self._written.add(key)

        sign = _SIGN_IN_VALUE.search(cursor.text, cursor.pos)
        if sign and not field.openers and cursor.text.startswith(_USUAL_VALUE_END, sign.start()):
            text = beginning + cursor.take(sign.start())
            cursor.pos += len(VALUE_END)
            value, reading = field.encode(text)
            return self._end_value(text, f"{separator}{quote(key)}: {value}", reading)

        writer = ValueWriter(separator, key, field)
        writer.write(beginning)
        self._value = ValueReader(
            cursor, writer, field, self._tools, signature, self._written, self._newline_layout
        )
        self.awaited = VALUE_END
        return self._enter(CallScanner._in_value)

    def _in_value(self) -> bool:
        value = self._value
        assert value is not None
        ending = value.read()
        if ending is None:
            self._send(value.writer.flush())
            return False
        if ending is Ending.CLOSER_MISSING_AT_END and (
            self._cursor.cut or not self._signature.is_satisfied_by(self._written)
        ):
            value.writer.write(self._cursor.take(len(self._cursor.text)))
            ending = Ending.NEVER
        if ending is Ending.NEVER:
            self._send(value.writer.abandon())
            return self._end(finished=False)
        if ending is not Ending.CLOSED:
            self.repairs.append(Repair.MISSING_VALUE_CLOSER)
        return self._end_value(value.writer.kept_text(), *value.writer.close(value.as_json))

    def _end_value(self, text: str | None, piece: str, reading: Reading) -> bool:
        """`text` is None for a string that was sent in pieces, which makes it a long one."""
        self._send(piece)
        if len(self._signature.shapes) > 1 and text is not None and len(text) < TEXT_HELD:
            self._signature = self._signature.narrowed(self._key, text)
        if reading is not Reading.AS_WRITTEN:
            self.repairs.append(_REPAIR_OF[reading])
        self._value = None
        self._state = CallScanner._between_arguments
        return True

    def _in_broken_call(self) -> bool:
        marker = self._gather()
        if marker is None:
            return False
        own_marker = "" if marker == CALL else marker
        self._pieces.append(self._collect(own_marker) + own_marker)
        return marker not in (CALL, CALL_END, END) or self._end(finished=False)

    def _break(self, unreadable: str) -> bool:
        """The rest of the call goes out as it was written, which is never valid JSON."""
        self._pieces.append(unreadable)
        if unreadable.endswith(CALL_END):
            return self._end(finished=False)
        self.awaited = ">"
        return self._enter(CallScanner._in_broken_call)

    def _end_without_closer(self) -> bool:
        is_cut = self._cursor.cut and self._cursor.pos == len(self._cursor.text)
        finished = not is_cut and self._signature.is_satisfied_by(self._written)
        if finished:
            self.repairs.append(Repair.MISSING_CALL_CLOSER)
        return self._end(finished)

    def _end(self, finished: bool) -> bool:
        if finished:
            self._pieces.append("}")
        self.finished = finished
        return True

    def _enter(self, state: "Callable[[CallScanner], bool]") -> bool:
        self._state = state
        return True

    def _send(self, piece: str) -> None:
        if not self._is_duplicate:
            self._pieces.append(piece)

    def _set_aside(self, text: str) -> None:
        if text and not text.isspace():
            self.stray_text.append(text)
            self.repairs.append(Repair.STRAY_TEXT)

    def _gather(self) -> str | None:
        """Move up to the next marker and return it, or None if it has not arrived."""
        cursor = self._cursor
        found = ANY_CALL_MARKER.search(cursor.text, cursor.pos)
        if text := cursor.take(found.start() if found else cursor.certain_end()):
            self._gathered.append(text)
        if found:
            return found.group()
        return END if cursor.final else None

    def _collect(self, marker: str) -> str:
        """The gathered text. Moves past `marker`."""
        self._cursor.pos += len(marker)
        text = "".join(self._gathered)
        self._gathered.clear()
        return text
