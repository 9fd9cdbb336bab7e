"""Both stages together, and a whole response as one feed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from glm_plugin.parsing.events import CallDelta, Content, Event, Reasoning, Repair
from glm_plugin.parsing.reader import CallReader
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import Start


@dataclass(slots=True)
class ToolCall:
    name: str
    arguments: str
    """JSON text. It is valid exactly if the call is finished."""
    finished: bool


@dataclass(slots=True)
class Message:
    reasoning: str
    content: str
    tool_calls: list[ToolCall]
    repairs: list[Repair]


class Parser:
    """Reads one response."""

    __slots__ = ("reader", "splitter")

    def __init__(self, splitter: ReasoningSplitter, reader: CallReader) -> None:
        self.splitter = splitter
        self.reader = reader

    @classmethod
    def create(
        cls,
        tools: Toolset,
        start: Start,
        parallel: bool = True,
        calls_come_first: bool = False,
        drops_controls: bool = False,
    ) -> "Parser":
        return cls(
            ReasoningSplitter(start, tools, drops_controls=drops_controls),
            CallReader(tools, parallel, calls_come_first, drops_controls),
        )

    @property
    def repairs(self) -> list[Repair]:
        return self.splitter.repairs + self.reader.repairs

    def feed(
        self, text: str, final: bool = False, cut: bool = False, stop_string: str = ""
    ) -> Sequence[Event]:
        """The events that `text` makes certain. The last feed, which may be empty, must be `final`.

        With it, `cut` says that a token limit or a stop string ended the turn, and `stop_string` is the
        one that matched and was removed from the text. Text after it raises `ParserFinishedError`.
        """
        if self.splitter.is_done:
            return self.reader.feed(text, final, cut, stop_string)
        reasoning, answer = self.splitter.feed(text, final, cut, stop_string)
        events = self.reader.feed(answer, final, cut, stop_string) if answer or final else ()
        return (Reasoning(reasoning), *events) if reasoning else events

    def parse(self, text: str, cut: bool = False, stop_string: str = "") -> Message:
        """Read a whole response."""
        return assemble(self.feed(text, True, cut, stop_string), self.repairs)


def assemble(events: Iterable[Event], repairs: list[Repair]) -> Message:
    """Join the events of a whole response."""
    reasoning: list[str] = []
    content: list[str] = []
    calls: list[ToolCall] = []
    name = ""
    arguments: list[str] = []
    for event in events:
        if isinstance(event, CallDelta):
            if event.name is not None:
                name, arguments = event.name, []
            arguments.append(event.arguments)
            if event.finished is not None:
                calls.append(ToolCall(name, "".join(arguments), event.finished))
        else:
            (content if isinstance(event, Content) else reasoning).append(event.text)
    return Message("".join(reasoning), "".join(content), calls, repairs)
