"""The second stage: calls apart from the answer's text."""

from collections.abc import Sequence

from glm_plugin.parsing.call import CallScanner
from glm_plugin.parsing.code_quotes import CodeQuotes
from glm_plugin.parsing.cursor import Cursor
from glm_plugin.parsing.events import CallDelta, Content, Event, Repair
from glm_plugin.parsing.head import Head, NoCall, read_head
from glm_plugin.parsing.held import HeldCalls
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END

# Most of a host's cost is per event sent, so arguments go out in pieces of about this length.
_PIECE_LENGTH = 64


class CallReader:
    __slots__ = (
        "_awaited",
        "_call",
        "_calls_come_first",
        "_cursor",
        "_drops_controls",
        "_events",
        "_examples_until",
        "_held",
        "_is_flowing",
        "_is_named",
        "_is_surplus",
        "_parallel",
        "_quotes",
        "_space",
        "_takes_calls",
        "_tools",
        "calls",
        "repairs",
        "unfinished",
        "unknown",
    )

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
        self.unfinished: set[int] = set()
        self.repairs: list[Repair] = []
        self._tools = tools
        self._parallel = parallel
        self._calls_come_first = calls_come_first
        self._takes_calls = bool(tools.names)
        self._cursor = Cursor(drops_controls)
        self._drops_controls = drops_controls
        self._quotes = CodeQuotes()
        self._events: list[Event] = []
        self._call: CallScanner | None = None
        self._held: HeldCalls | None = None
        self._is_named = self._is_surplus = False
        self._space: list[str] | None = []
        """Whitespace at the start or after a call. It is layout unless text follows."""
        self._examples_until = 0
        """Quoted calls before this offset were held once already, and are text."""
        self._is_flowing = False
        self._awaited = ""

    def feed(
        self, text: str, final: bool = False, cut: bool = False, stop_string: str = ""
    ) -> Sequence[Event]:
        if self._is_flowing and "<" not in text and "[" not in text:
            self._quotes.add(text)
            return (Content(text),) if text else ()
        if not self._takes_calls and not self._drops_controls:
            return (Content(text),) if text else ()
        cursor = self._cursor
        cursor.text = unread = cursor.text + text
        if self._awaited not in unread and len(unread) < _PIECE_LENGTH and not final:
            return ()

        if final:
            cursor.finish(cut, stop_string)
        self._events = []
        while self._step():
            pass
        cursor.forget_consumed()
        self._awaited = self._call.awaited if self._call else ""
        self._is_flowing = not (cursor.text or self._call or self._held) and self._space is None
        return self._events

    def _step(self) -> bool:
        if self._call is not None:
            return self._in_call(self._call)
        if self._held is not None:
            return self._in_example(self._held)
        cursor = self._cursor
        if self._space is not None:
            self._space.append(cursor.take_space())
            if cursor.is_undecided():
                return False
            if self.calls and cursor.skip(CALL_END):
                self.repairs.append(Repair.STRAY_TAG)
                return True
            if cursor.pos == len(cursor.text):
                if not self.calls:
                    self._say("")
                return False
        opener = cursor.text.find(CALL, cursor.pos) if self._takes_calls else -1
        if opener == cursor.pos:
            return self._at_opener()
        if text := cursor.take(opener if opener >= 0 else cursor.certain_end()):
            self._say(text)
        if self._calls_come_first and not self.calls and self._space is None:
            self._takes_calls = False
            self._say(cursor.take(cursor.certain_end() if self._drops_controls else len(cursor.text)))
            return False
        return opener >= 0

    def _at_opener(self) -> bool:
        cursor = self._cursor
        head = read_head(cursor, self._tools)
        if head is None:
            return False
        if isinstance(head, Head):
            closer = self._quotes.closer()
            if not closer:
                self._begin_call(head)
                return True
            if cursor.offset >= self._examples_until:
                self._held = HeldCalls(cursor, self._tools, head, closer)
                return True
        elif head is NoCall.UNREADABLE:
            self.repairs.append(Repair.UNREADABLE_CALL)
        self._say(cursor.take(cursor.pos + len(CALL)))
        return True

    def _in_example(self, held: HeldCalls) -> bool:
        decision = held.read()
        if decision is None:
            return False
        self._held = None
        if decision.are_calls:
            self._quotes = CodeQuotes()
        else:
            self._examples_until = decision.scanned_until
            # Backticks in the example's values neither open nor close code.
            self._say(self._cursor.take(self._cursor.pos + decision.length), is_markdown=False)
        return True

    def _begin_call(self, head: Head) -> None:
        self._call = CallScanner(self._cursor, self._tools, head)
        self._is_named = False
        self._is_surplus = bool(self.calls) and not self._parallel
        if self._is_surplus:
            self.repairs.append(Repair.SURPLUS_CALL)
        else:
            self.calls += 1
            self.unknown += head.name not in self._tools.names

    def _in_call(self, call: CallScanner) -> bool:
        arguments = call.read()
        index, finished = self.calls - 1, call.finished
        if not self._is_surplus and (arguments or finished is not None):
            self._events.append(CallDelta(index, None if self._is_named else call.name, arguments, finished))
            self._is_named = True
            if finished is False:
                self.unfinished.add(index)
        if finished is None:
            return False
        self.repairs += call.repairs
        self._call = None
        self._space = []
        if call.stray_text:
            self._say("".join(call.stray_text))
        return True

    def _say(self, text: str, is_markdown: bool = True) -> None:
        text = self._cursor.as_prose(text)
        if self._space is not None:
            text = "".join(self._space) + text
            self._space = None
        if text:
            self._quotes.add(text if is_markdown else " ")
            self._events.append(Content(text))
