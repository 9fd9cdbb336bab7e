"""Reading one call, from its name to its closer. Each repair is a row of "Repairs" in docs/format.md."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Final

from glm_plugin.parsing.arguments import Arguments
from glm_plugin.parsing.cursor import CALL_SIGNS, END, Cursor, Marker, NeedMore
from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.head import NAME_REACH, Head
from glm_plugin.parsing.value_end import AFTER_VALUE, EndJudge
from glm_plugin.parsing.value_reader import Ending, ValueReader, value_signs
from glm_plugin.parsing.value_writer import TEXT_HELD
from glm_plugin.schema.fields import Field
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, KEY, KEY_END, VALUE, VALUE_END

# Shortcuts through the states, for the usual text. They must read it exactly as the states would.
_USUAL_KEY_OR_END = re.compile(rf"(?P<gap>\n?)(?:{KEY}(?P<key>[^<]*+){KEY_END}\n?{VALUE}|{CALL_END})")
_USUAL_VALUE_END = re.compile(rf"{VALUE_END}\n?(?:{'|'.join(AFTER_VALUE)})")
_END_OF_ANY_MARKER = ">"
_WORD_CHARACTER = re.compile(r"\w")


class Outcome(Enum):
    FINISHED = auto()
    UNFINISHED = auto()
    """The text stops inside the call, or it has a fault with no single reading."""


FINISHED: Final = Outcome.FINISHED


class CallScanner:
    """Moves the cursor over one call, and gives what it reads to `arguments`."""

    __slots__ = (
        "_cursor",
        "_field",
        "_gathered",
        "_key",
        "_newline_layout",
        "_outcome",
        "_state",
        "_tools",
        "_value",
        "arguments",
        "awaited",
        "name",
        "repairs",
        "rests_on_guess",
        "stray_text",
    )
    _field: Field
    _value: ValueReader

    def __init__(self, cursor: Cursor, tools: Toolset, head: Head) -> None:
        cursor.take(head.length)
        self.name = head.name
        self.repairs = [Repair.STRAY_TAG] if head.repeated_opener else []
        self.arguments = Arguments(tools.signature(head.name), self.repairs)
        self.stray_text: list[str] = []
        """Text among the arguments that belongs to none of them."""
        self.rests_on_guess = False
        """Whether the call's extent is in doubt. If it is a draft, it may have run on past its real end."""
        self.awaited = _END_OF_ANY_MARKER
        """Until this text arrives, there is no hurry to read on."""
        self._cursor = cursor
        self._tools = tools
        self._state: Callable[[CallScanner], None] = CallScanner._between_arguments
        self._outcome: Outcome | None = None
        self._gathered: list[str] = []
        """The text since the last marker."""
        self._key = ""
        self._newline_layout = False

    def read(self) -> Outcome:
        while self._outcome is None:
            self._state(self)
        return self._outcome

    # After the name or a value. A key or the call's closer should come.

    def _between_arguments(self) -> None:
        if not self._gathered and self._read_usual_key_or_end():
            return
        self.awaited = _END_OF_ANY_MARKER
        marker = self._gather()
        if self._is_stray(marker):
            self._set_aside(self._collect())
            self._pass(marker)
            self.repairs.append(Repair.STRAY_TAG)
        elif marker is END or marker == CALL:
            self._end_without_closer(marker)
        elif marker == KEY:
            gap = self._collect()
            self._set_aside(gap)
            self._pass(marker)
            self._newline_layout = gap == "\n"
            self._state = CallScanner._in_key
        elif marker == CALL_END:
            self._set_aside(self._collect())
            self._pass(marker)
            self._end(FINISHED)
        else:
            self._meet_without_key_opener(marker)

    def _read_usual_key_or_end(self) -> bool:
        usual = self._cursor.match_arrived(_USUAL_KEY_OR_END)
        if usual is None or (usual["key"] is None and not self.arguments.has_required_keys()):
            return False
        self._cursor.skip(usual.group())
        if usual["key"] is None:
            self._end(FINISHED)
        else:
            self._newline_layout = bool(usual["gap"])
            self._begin_value(usual["key"])
        return True

    def _is_stray(self, marker: Marker) -> bool:
        """Whether a marker between two arguments is one too many, or stands in for `<arg_key>`."""
        if marker == CALL_END:
            # The call is not over if it lacks a required key and a key comes next.
            return not self.arguments.has_required_keys() and self._after(CALL_END, reach=1) == ("", KEY)
        if marker in (CALL, VALUE):
            word, following = self._after(str(marker))
            if following == KEY_END:
                return self.arguments.declares(word)
            return not word and (following == KEY or (marker == CALL and following is END))
        return False

    def _meet_without_key_opener(self, marker: Marker) -> None:
        """`</arg_key>`, `<arg_value>` or `</arg_value>` has come where no key was opened."""
        text = self._collect()
        written, key = text + self._pass(marker), text.strip()
        if not key and marker != VALUE:
            self.repairs.append(Repair.STRAY_TAG)
        elif marker == KEY_END:
            self.repairs.append(Repair.MISSING_KEY_OPENER)
            self._await_value(key)
        elif marker == VALUE and self.arguments.lacks(key):
            self.repairs += [Repair.MISSING_KEY_OPENER, Repair.MISSING_KEY_CLOSER]
            self._begin_value(key)
        elif marker == VALUE and not key and len(lacking := self.arguments.lacking_keys()) == 1:
            self.repairs.append(Repair.MISSING_KEY)
            self._begin_value(lacking[0])
        else:
            self._break(written)

    def _end_without_closer(self, marker: Marker) -> None:
        """The turn ends or the next call opens. See "Markers as data", rule 5, and "Unfinished calls"."""
        is_last = marker is END or self._after(CALL)[1] is END
        self._set_aside(self._collect())
        self.rests_on_guess = True
        if (is_last and self._cursor.is_cut) or not self.arguments.has_required_keys():
            self._end(Outcome.UNFINISHED)
        else:
            self.repairs.append(Repair.MISSING_CALL_CLOSER)
            self._end(FINISHED)

    # After `<arg_key>`.

    def _in_key(self) -> None:
        self.awaited = VALUE
        marker = self._gather()
        self.awaited = _END_OF_ANY_MARKER
        replaces_closer = marker in (KEY, VALUE_END) and self._after(str(marker), reach=1) == ("", VALUE)
        text = self._collect()
        key = text.strip()
        passed = "" if marker == CALL else self._pass(marker)
        if marker == KEY_END:
            self._await_value(text)
        elif key and marker == VALUE:
            self.repairs.append(Repair.MISSING_KEY_CLOSER)
            self._begin_value(key)
        elif key and replaces_closer:
            self.repairs.append(Repair.MISSING_KEY_CLOSER)
            self._await_value(key)
        elif not key and marker in (KEY, CALL_END):
            self.repairs.append(Repair.STRAY_TAG)
            if marker == CALL_END:
                self._end(FINISHED)
        else:
            self._break(KEY + text + passed)

    def _await_value(self, key: str) -> None:
        self._key = key
        self._state = CallScanner._before_value

    # After `</arg_key>`.

    def _before_value(self) -> None:
        cursor = self._cursor
        self._gathered.append(cursor.take_space())
        marker = cursor.marker()
        replaces_opener = marker == KEY and self._after(KEY)[1] == VALUE_END
        space = self._collect()
        if marker == VALUE:
            cursor.skip(VALUE)
            self._begin_value(self._key)
        elif replaces_opener:
            cursor.skip(KEY)
            self.repairs.append(Repair.MISSING_VALUE_OPENER)
            self._begin_value(self._key)
        elif marker == KEY_END:
            cursor.skip(KEY_END)
            self.repairs.append(Repair.STRAY_TAG)
        elif marker is END or marker in AFTER_VALUE:
            self._break(KEY + self._key + KEY_END + space)
        else:
            self.repairs.append(Repair.MISSING_VALUE_OPENER)
            self._begin_value(self._key, space.removeprefix("\n") if self._newline_layout else space)

    def _begin_value(self, key: str, beginning: str = "") -> None:
        self._field = self.arguments.begin(key)
        self._gathered.append(beginning)
        self.awaited = VALUE_END
        self._state = CallScanner._at_value

    # After `<arg_value>`.

    def _at_value(self) -> None:
        """Most values are short and end in the usual way. They need no reader of their own."""
        cursor, arguments, signs = self._cursor, self.arguments, value_signs(self._newline_layout)
        text = self._gathered[0] = self._gathered[0] + cursor.take_text(signs)
        # In an array or an object, even the usual ending may lie inside a string.
        if not self._field.openers:
            if cursor.match_arrived(_USUAL_VALUE_END):
                cursor.skip(VALUE_END)
                arguments.add_whole(self._collect())
                self._state = CallScanner._between_arguments
                return
            if len(text) < TEXT_HELD and cursor.sign(signs) == VALUE_END:
                cursor.marker_after_gap(len(VALUE_END))  # Wait for it: nothing could be sent yet anyway.
        judge = EndJudge(cursor, self._tools, arguments)
        self._value = ValueReader(cursor, signs, judge, arguments.writer(), self._field, self._collect())
        self._state = CallScanner._in_value

    def _in_value(self) -> None:
        value = self._value
        try:
            ending = value.read()
        except NeedMore:
            self.arguments.send(value.writer.flush())
            raise
        if ending is Ending.NEVER:
            self.arguments.send(value.writer.abandon())
            self._end(Outcome.UNFINISHED)
            return
        if ending is Ending.CLOSER_MISSING:
            self.repairs.append(Repair.MISSING_VALUE_CLOSER)
        self.rests_on_guess |= ending is not Ending.CLOSED
        self.arguments.add_written(value.writer)
        self._state = CallScanner._between_arguments

    # After a fault with no single reading. The rest of the call goes out as it was written.

    def _break(self, unreadable: str) -> None:
        self.arguments.send_unreadable(unreadable)
        self.awaited = _END_OF_ANY_MARKER
        self._state = CallScanner._in_broken_call
        if unreadable.endswith(CALL_END):
            self._end(Outcome.UNFINISHED)

    def _in_broken_call(self) -> None:
        marker = self._gather()
        self.arguments.send_unreadable(self._collect() + ("" if marker == CALL else self._pass(marker)))
        if marker in (CALL, CALL_END, END):
            self._end(Outcome.UNFINISHED)

    # What the states share.

    def _end(self, outcome: Outcome) -> None:
        self.arguments.close(finished=outcome is FINISHED)
        self.rests_on_guess |= outcome is not FINISHED
        self._outcome = outcome

    def _gather(self) -> Marker:
        """Move up to the next marker, and return it or `END`."""
        if text := self._cursor.take_text(CALL_SIGNS):
            self._gathered.append(text)
        return self._cursor.sign(CALL_SIGNS)

    def _collect(self) -> str:
        text = "".join(self._gathered)
        self._gathered.clear()
        return text

    def _pass(self, marker: Marker) -> str:
        """Move over the marker under the cursor, and return its text."""
        return self._cursor.take(len(marker)) if isinstance(marker, str) else ""

    def _after(self, marker: str, reach: int = NAME_REACH) -> tuple[str, Marker]:
        """The word and the marker that follow the marker under the cursor."""
        word, following = self._cursor.word_and_marker(len(marker), reach)
        return word.strip(), following

    def _set_aside(self, text: str) -> None:
        """Words are kept for the content. Bare punctuation, such as a comma between arguments, is not."""
        text = self._cursor.as_prose(text)
        if text and not text.isspace():
            self.repairs.append(Repair.STRAY_TEXT)
            self.rests_on_guess = True
            if _WORD_CHARACTER.search(text):
                self.stray_text.append(text)
