"""The first stage: reasoning apart from the answer."""

import re
from collections.abc import Callable

from glm_plugin.parsing.cursor import Cursor
from glm_plugin.parsing.events import Repair
from glm_plugin.parsing.head import Head, read_head
from glm_plugin.parsing.held import HeldCalls
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, THINK, THINK_END, Start

_BOUNDARY = re.compile(f"{THINK_END}|{CALL}")


class ReasoningSplitter:
    """Each state is a method that returns whether it got anywhere."""

    __slots__ = (
        "_answer",
        "_cursor",
        "_held",
        "_is_flowing",
        "_keeps_tags",
        "_reasoning",
        "_space",
        "_start",
        "_state",
        "_tools",
        "is_done",
        "openers",
        "repairs",
    )

    def __init__(
        self, start: Start, tools: Toolset, keeps_tags: bool = False, drops_controls: bool = False
    ) -> None:
        """With `keeps_tags`, the two results together are exactly the text that was fed."""
        self.is_done = start is Start.CONTINUATION
        """From now on, all text is answer."""
        self.repairs: list[Repair] = []
        self.openers = 0
        """How many `<tool_call>` went out as reasoning."""
        self._start = start
        self._tools = tools
        self._keeps_tags = keeps_tags
        self._cursor = Cursor(drops_controls)
        self._state: Callable[[ReasoningSplitter], bool] = (
            ReasoningSplitter._at_start if start.may_reason else ReasoningSplitter._after_closer
        )
        self._is_flowing = False
        self._held: HeldCalls | None = None
        self._space: list[str] = []
        self._reasoning: list[str] = []
        self._answer = ""

    @property
    def may_end_in_calls(self) -> bool:
        """Whether the next opener after `openers` is, so far, where the reasoning ends."""
        return self._held is not None

    def feed(
        self, text: str, final: bool = False, cut: bool = False, stop_string: str = ""
    ) -> tuple[str, str]:
        """Return the reasoning and the answer that are certain now."""
        if self._is_flowing and "<" not in text and "[" not in text:
            return text, ""
        if self.is_done:
            return "", text
        cursor = self._cursor
        cursor.text += text
        if final:
            # A draft stays reasoning after any cut, so a stop string has nothing to finish here.
            cursor.finish(cut, stop_string="")
        while self._state(self):
            pass
        if not self.is_done:
            cursor.forget_consumed()
        self._is_flowing = self._state is ReasoningSplitter._in_reasoning and not cursor.text
        reasoning, answer = cursor.as_prose("".join(self._reasoning)), self._answer
        self._reasoning.clear()
        self._answer = ""
        return reasoning, answer

    def _at_start(self) -> bool:
        space = self._leading_space()
        if space is None:
            return False
        if self._cursor.skip(THINK):
            self._drop(space + THINK)
        elif self._start is Start.UNDECIDED:
            return self._begin_answer(space)
        else:
            self._reasoning.append(space)
        self._state = ReasoningSplitter._in_reasoning
        return True

    def _in_reasoning(self) -> bool:
        cursor = self._cursor
        found = _BOUNDARY.search(cursor.text, cursor.pos)
        self._reasoning.append(cursor.take(found.start() if found else cursor.certain_end()))
        if found is None:
            return False
        if cursor.skip(THINK_END):
            self._drop(THINK_END)
            self._state = ReasoningSplitter._after_closer
            return True
        if self._tools.names:
            head = read_head(cursor, self._tools)
            if head is None:
                return False
            if isinstance(head, Head):
                self._held = HeldCalls(cursor, self._tools, head, THINK_END)
                self._state = ReasoningSplitter._in_draft
                return True
        self._reasoning.append(cursor.take(found.end()))
        self.openers += 1
        return True

    def _in_draft(self) -> bool:
        decision = self._held.read() if self._held else None
        if decision is None:
            return False
        cursor = self._cursor
        text = cursor.take(cursor.pos + decision.length)
        if decision.are_calls:
            self.repairs.append(Repair.MISSING_THINK_CLOSER)
            rest = cursor.take(len(cursor.text))
            return self._begin_answer(text + rest if self._keeps_tags else text)
        self._reasoning.append(text)
        self.openers += text.count(CALL)
        self._held = None
        self._state = ReasoningSplitter._in_reasoning
        return True

    def _after_closer(self) -> bool:
        space = self._leading_space()
        if space is None:
            return False
        if not self._cursor.skip(THINK_END):
            return self._begin_answer(space)
        self._drop(space + THINK_END)
        self.repairs.append(Repair.STRAY_TAG)
        return True

    def _leading_space(self) -> str | None:
        """None until it is known what follows the whitespace."""
        cursor = self._cursor
        self._space.append(cursor.take_space())
        if cursor.is_undecided():
            return None
        space = "".join(self._space)
        self._space.clear()
        return space

    def _begin_answer(self, beginning: str) -> bool:
        if beginning.startswith("\n"):  # The newline layout's own.
            self._drop("\n")
            beginning = beginning[1:]
        self._answer = beginning + self._cursor.text[self._cursor.pos :]
        self._cursor.text = ""
        self.is_done = True
        return False

    def _drop(self, markup: str) -> None:
        if self._keeps_tags:
            self._reasoning.append(markup)
