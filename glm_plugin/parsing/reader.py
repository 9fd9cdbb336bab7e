"""The second stage: calls apart from the answer's text."""

from collections.abc import Callable, Sequence

from glm_plugin.parsing.call import FINISHED, CallScanner
from glm_plugin.parsing.code_quotes import CodeQuotes
from glm_plugin.parsing.controls import CONTROLS
from glm_plugin.parsing.cursor import END, Cursor, NeedMore, Signs
from glm_plugin.parsing.events import CallDelta, Content, Event, ParserFinishedError, Repair
from glm_plugin.parsing.examples import Example, HeldExample
from glm_plugin.parsing.head import Head, NoCall, read_head
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END

# Most of a host's cost is per event sent, so arguments go out in pieces of about this length.
_PIECE_LENGTH = 64
_SIGNS = Signs((CALL,))
_SIGNS_AMONG_CONTROLS = Signs((CALL,), CONTROLS)


class CallReader:
    """Reads one answer. Its counts and repairs are complete after the final feed."""

    __slots__ = (
        "_awaited",
        "_call",
        "_calls_come_first",
        "_cursor",
        "_events",
        "_example",
        "_is_finished",
        "_is_flowing",
        "_is_named",
        "_is_surplus",
        "_is_verbatim",
        "_parallel",
        "_quotes",
        "_signs",
        "_space",
        "_state",
        "_takes_calls",
        "_tools",
        "_unread",
        "calls",
        "repairs",
        "unfinished",
        "unknown",
    )
    _call: CallScanner
    _example: HeldExample

    def __init__(
        self,
        tools: Toolset,
        parallel: bool = True,
        calls_come_first: bool = False,
        drops_controls: bool = False,
    ) -> None:
        """With `calls_come_first`, an answer that starts with text holds no calls."""
        self.calls = 0
        self.unknown = 0
        """How many of the calls name an undeclared tool."""
        self.unfinished: set[int] = set()
        """The indexes of unfinished calls. It stays one object, since sglang holds on to it."""
        self.repairs: list[Repair] = []
        self._tools = tools
        self._parallel = parallel
        self._calls_come_first = calls_come_first
        self._takes_calls = bool(tools.names)
        self._signs = _SIGNS_AMONG_CONTROLS if drops_controls else _SIGNS
        self._cursor = Cursor(drops_controls)
        self._state: Callable[[CallReader], None] = (
            CallReader._after_layout if self._takes_calls else CallReader._in_prose
        )
        self._quotes = CodeQuotes()
        self._events: list[Event] = []
        self._space: list[str] = []
        """Whitespace at the start or after a call. It is layout unless text follows."""
        self._is_named = self._is_surplus = self._is_finished = False
        # These let `feed` deal with most tokens without running a state.
        self._unread = self._awaited = ""
        self._is_flowing = not self._takes_calls
        self._is_verbatim = not self._takes_calls and not drops_controls

    def feed(
        self, text: str, final: bool = False, cut: bool = False, stop_string: str = ""
    ) -> Sequence[Event]:
        """The events that `text` makes certain. The arguments are those of `Parser.feed`."""
        if self._is_flowing and (("<" not in text and "[" not in text) or self._is_verbatim) and not final:
            if self._takes_calls:
                self._quotes.add(text)
            return (Content(text),) if text else ()
        unread = self._unread + text
        if self._awaited not in unread and len(unread) < _PIECE_LENGTH and not final:
            self._unread = unread
            return ()
        if self._is_finished and text:
            raise ParserFinishedError

        self._events = []
        self._cursor.resume(unread, final, cut, stop_string)
        try:
            while not self._is_finished:
                self._state(self)
        except NeedMore:
            pass
        self._unread = self._cursor.pause()
        self._is_flowing = self._state is CallReader._in_prose and not self._unread and not self._is_finished
        self._awaited = ""
        if self._state is CallReader._in_call:
            self._report_call(finished=None)
            self._awaited = self._call.awaited
        return self._events

    def _after_layout(self) -> None:
        """At the start of the answer, or after a call."""
        cursor = self._cursor
        self._space.append(cursor.take_space())
        marker = cursor.marker()
        if marker == CALL:
            self._meet_opener()
        elif marker == CALL_END and self.calls:
            cursor.skip(CALL_END)
            self.repairs.append(Repair.STRAY_TAG)
        elif marker is END and self.calls:
            self._is_finished = True
        else:
            self._say("")

    def _in_prose(self) -> None:
        cursor = self._cursor
        self._say(cursor.take_text(self._signs))
        if cursor.sign(self._signs) is END:
            self._is_finished = True
        elif self._takes_calls:
            self._meet_opener()
        else:
            self._say(cursor.take(len(CALL)))

    def _meet_opener(self) -> None:
        cursor = self._cursor
        head = read_head(cursor, self._tools)
        if isinstance(head, Head):
            quote = self._quotes.quote_at_opener()
            if quote is None:
                self._begin_call(head)
                return
            if cursor.may_go_back:  # Otherwise it stays text, which is the harmless mistake.
                self._example = HeldExample(cursor, self._tools, head, quote)
                self._state = CallReader._in_example
                return
        elif head is NoCall.UNREADABLE:
            self.repairs.append(Repair.UNREADABLE_CALL)
        self._say(cursor.take(len(CALL)))

    def _in_example(self) -> None:
        outcome = self._example.read()
        self._state = CallReader._in_prose
        if isinstance(outcome, Example):
            self._say(outcome.text)
        # The quote has either closed or turned out to be none.
        self._quotes = CodeQuotes(at_line_start=False)

    def _begin_call(self, head: Head) -> None:
        self._space.clear()
        self._call = CallScanner(self._cursor, self._tools, head)
        self._state = CallReader._in_call
        self._is_named = False
        self._is_surplus = bool(self.calls) and not self._parallel
        if self._is_surplus:
            self.repairs.append(Repair.SURPLUS_CALL)
        else:
            self.calls += 1
            self.unknown += head.name not in self._tools.names

    def _in_call(self) -> None:
        call = self._call
        self._report_call(finished=call.read() is FINISHED)
        self.repairs += call.repairs
        self._state = CallReader._after_layout
        if call.stray_text:
            self._say("".join(call.stray_text))

    def _report_call(self, finished: bool | None) -> None:
        """`finished` is as in `CallDelta`."""
        arguments = self._call.arguments.take()
        if self._is_surplus or (not arguments and finished is None):
            return
        index = self.calls - 1
        self._events.append(
            CallDelta(index, None if self._is_named else self._call.name, arguments, finished)
        )
        self._is_named = True
        if finished is False:
            self.unfinished.add(index)

    def _say(self, text: str) -> None:
        """Send content, after any whitespace that has thereby turned out not to be layout."""
        self._state = CallReader._in_prose
        if self._calls_come_first and not self.calls:
            self._takes_calls = False
        text = self._cursor.as_prose(text)
        if self._space:
            text = "".join(self._space) + text
            self._space.clear()
        if text:
            self._quotes.add(text)
            self._events.append(Content(text))
