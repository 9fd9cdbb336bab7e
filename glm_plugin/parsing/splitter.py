"""The first stage: reasoning apart from the answer. It follows "Reasoning" in docs/format.md."""

from collections.abc import Callable

from glm_plugin.parsing.controls import CONTROLS
from glm_plugin.parsing.cursor import END, Cursor, Marker, NeedMore, Signs
from glm_plugin.parsing.drafts import HeldDraft
from glm_plugin.parsing.events import ParserFinishedError, Repair
from glm_plugin.parsing.head import Head, read_head
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, THINK, THINK_END, Start

_SIGNS = Signs((THINK_END, CALL))
_SIGNS_AMONG_CONTROLS = Signs((THINK_END, CALL), CONTROLS)


class ReasoningSplitter:
    """Reads one response up to the start of its answer, and passes the rest through untouched."""

    __slots__ = (
        "_answer",
        "_cursor",
        "_draft",
        "_is_finished",
        "_is_flowing",
        "_keeps_tags",
        "_reasoning",
        "_signs",
        "_space",
        "_start",
        "_state",
        "_tools",
        "_unread",
        "is_done",
        "openers",
        "repairs",
    )
    _draft: HeldDraft

    def __init__(
        self, start: Start, tools: Toolset, keeps_tags: bool = False, drops_controls: bool = False
    ) -> None:
        """With `keeps_tags`, the think tags and the layout around them go out as reasoning too."""
        self.is_done = start is Start.CONTINUATION
        """From now on, all text is answer."""
        self.repairs: list[Repair] = []
        self.openers = 0
        """How many `<tool_call>` went out as reasoning."""
        self._start = start
        self._tools = tools
        self._keeps_tags = keeps_tags
        self._signs = _SIGNS_AMONG_CONTROLS if drops_controls else _SIGNS
        self._cursor = Cursor(drops_controls)
        self._state: Callable[[ReasoningSplitter], None] = (
            ReasoningSplitter._at_start if start.may_reason else ReasoningSplitter._after_closer
        )
        self._is_flowing = self._is_finished = False
        self._space: list[str] = []
        self._reasoning: list[str] = []
        self._unread = self._answer = ""

    @property
    def may_end_in_calls(self) -> bool:
        """Whether the next opener after `openers` is, so far, where the reasoning ends."""
        return self._state is ReasoningSplitter._in_draft

    def feed(
        self, text: str, final: bool = False, cut: bool = False, stop_string: str = ""
    ) -> tuple[str, str]:
        """The reasoning and the answer that are certain now. The arguments are those of `Parser.feed`."""
        if self._is_flowing and "<" not in text and "[" not in text and not final:
            return text, ""
        if self._is_finished:
            if text:
                raise ParserFinishedError
            return "", ""
        if self.is_done:
            self._is_finished = final
            return "", text

        # A call in reasoning stays a draft after any cut, so the stop string has nothing to finish here.
        self._cursor.resume(self._unread + text, final, cut, stop_string="")
        try:
            while not (self.is_done or self._is_finished):
                self._state(self)
        except NeedMore:
            pass
        self._is_finished = final
        self._unread = self._cursor.pause()
        self._is_flowing = self._state is ReasoningSplitter._in_reasoning and not self._unread and not final
        reasoning = self._cursor.as_prose("".join(self._reasoning))
        self._reasoning.clear()
        if not self.is_done:
            return reasoning, ""
        # After calls that end the reasoning, nothing can be unread but `</think>` and whitespace.
        drops_rest = self.may_end_in_calls and not self._keeps_tags
        return reasoning, self._answer if drops_rest else self._answer + self._unread

    def _at_start(self) -> None:
        space, marker = self._space_and_marker()
        if marker == THINK:
            self._cursor.skip(THINK)
            self._drop(space + THINK)
            self._state = ReasoningSplitter._in_reasoning
        elif self._start is Start.UNDECIDED:
            self._begin_answer(space)
        else:
            self._reasoning.append(space)
            self._state = ReasoningSplitter._in_reasoning

    def _in_reasoning(self) -> None:
        cursor = self._cursor
        self._reasoning.append(cursor.take_text(self._signs))
        sign = cursor.sign(self._signs)
        if sign is END:
            self._is_finished = True
        elif sign == THINK_END:
            cursor.skip(THINK_END)
            self._drop(THINK_END)
            self._state = ReasoningSplitter._after_closer
        elif self._tools.names and isinstance(head := read_head(cursor, self._tools), Head):
            self._draft = HeldDraft(cursor, self._tools, head)
            self._state = ReasoningSplitter._in_draft
        else:
            self._reasoning.append(cursor.take(len(CALL)))
            self.openers += 1

    def _in_draft(self) -> None:
        draft = self._draft.read()
        if draft.is_meant:
            self.repairs.append(Repair.MISSING_THINK_CLOSER)
            self._begin_answer(draft.text)
        else:
            self._reasoning.append(draft.text)
            self.openers += draft.text.count(CALL)
            self._state = ReasoningSplitter._in_reasoning

    def _after_closer(self) -> None:
        space, marker = self._space_and_marker()
        if marker == THINK_END:
            self._cursor.skip(THINK_END)
            self._drop(space + THINK_END)
            self.repairs.append(Repair.STRAY_TAG)
        else:
            self._begin_answer(space)

    def _space_and_marker(self) -> tuple[str, Marker]:
        """Take the whitespace that comes next, and look at what follows it."""
        self._space.append(self._cursor.take_space())
        marker = self._cursor.marker()
        space = "".join(self._space)
        self._space.clear()
        return space, marker

    def _begin_answer(self, beginning: str) -> None:
        """`feed` adds the unread text to `beginning`."""
        if beginning.startswith("\n"):  # The newline layout's own.
            self._drop("\n")
            beginning = beginning[1:]
        self._answer = beginning
        self.is_done = True

    def _drop(self, markup: str) -> None:
        if self._keeps_tags:
            self._reasoning.append(markup)
