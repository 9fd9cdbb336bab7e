"""The second stage, as sglang's tool detector."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.core_types import ToolCallItem
from xgrammar import StructuralTag

from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.policy import GrammarPolicy, counted_tag
from glm_plugin.hosts.sglang.turn import TurnTools, strict_level, toolset_of
from glm_plugin.parsing.events import CallDelta, Event
from glm_plugin.parsing.parser import Parser, assemble
from glm_plugin.parsing.reader import CallReader
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.vocabulary import vocabulary_of
from glm_plugin.wire import CALL, CALL_END


@dataclass(slots=True)
class Segment:
    """Stands for sglang's `StreamingParseResult`, whose validation costs more than the parsing."""

    normal_text: str
    calls: list[Any]


class GlmToolDetector(BaseFormatDetector):
    def __init__(self, tokenizer: Any = None) -> None:
        super().__init__()
        self.bot_token, self.eot_token = CALL, CALL_END
        self.incomplete_tool_call_indices: set[int] = set()
        self._tokenizer = tokenizer
        self._parser: Parser | CallReader | None = None

    def has_tool_call(self, text: str) -> bool:
        return CALL in text

    def detect_and_parse(self, text: str, tools: list[Any]) -> Segment:
        self._new_parser(tools)
        message = assemble(self._finish(text, tools), [])
        calls = [
            ToolCallItem(tool_index=index, name=call.name, parameters=call.arguments)
            for index, call in enumerate(message.tool_calls)
        ]
        return Segment(message.reasoning + message.content, calls)

    def parse_streaming_segments(self, new_text: str, tools: list[Any]) -> list[Segment]:
        events = (self._parser or self._new_parser(tools)).feed(new_text) if new_text else ()
        return _segments(events) if events else []

    def finish_streaming_segments(self, tools: list[Any]) -> list[Segment]:
        return _segments(self._finish("", tools))

    def parse_streaming_increment(self, new_text: str, tools: list[Any]) -> Segment:
        return _joined(self.parse_streaming_segments(new_text, tools))

    def finish(self, tools: list[Any]) -> Segment:
        return _joined(self.finish_streaming_segments(tools))

    def _new_parser(self, tools: list[Any]) -> Parser | CallReader:
        if not isinstance(tools, TurnTools):
            self._parser = reader = CallReader(toolset_of(tools))
        else:
            turn = tools.turn
            self._parser = reader = CallReader(turn.tools, turn.choice.parallel, turn.has_format)
            if not turn.splits_reasoning:  # The reasoning stays in the content, but its drafts must not run.
                self._parser = Parser(ReasoningSplitter(turn.start, turn.tools, keeps_tags=True), reader)
        self.incomplete_tool_call_indices = reader.unfinished
        return self._parser

    def _finish(self, text: str, tools: list[Any]) -> Sequence[Event]:
        parser = self._parser or self._new_parser(tools)
        events = parser.feed(text, final=True)
        metrics().count_response(parser.reader if isinstance(parser, Parser) else parser)
        return events

    def parses_required_natively(self) -> bool:
        return True

    def supports_structural_tag(self) -> bool:
        """Refers to the legacy kind of tag, which `structure_info` would describe."""
        return False

    def structure_info(self) -> NoReturn:
        raise NotImplementedError("GLM's calls are not a JSON object between two strings")

    def get_auto_tool_call_structural_tag(
        self, tools: list[Any] | None = None, thinking_mode: bool = False, parallel_tool_calls: bool = True
    ) -> Any:
        is_on = GrammarPolicy(operator_level=strict_level()).is_on_by_default
        return self.get_structural_tag(tools, "auto", thinking_mode, parallel_tool_calls) if is_on else None

    def get_structural_tag(
        self,
        tools: list[Any] | None = None,
        tool_choice: Any = "auto",
        thinking_mode: bool = False,
        parallel_tool_calls: bool = True,
    ) -> Any:
        """For callers outside the serving layer. There, `sampling` builds the tag from the whole turn."""
        if not tools or isinstance(tools, TurnTools):
            return None
        asked = tool_choice if isinstance(tool_choice, str) else tool_choice.model_dump()
        choice = read_tool_choice(asked, parallel_tool_calls, after_reasoning=not thinking_mode)
        vocabulary = None if self._tokenizer is None else vocabulary_of(self._tokenizer)
        return StructuralTag.model_validate(counted_tag(toolset_of(tools), choice, vocabulary).as_dict())


# sglang inspects the signature for each request, which takes longer than parsing a short turn.
GlmToolDetector.__signature__ = inspect.signature(GlmToolDetector)


def _segments(events: Sequence[Event]) -> list[Segment]:
    segments = []
    for event in events:
        if not isinstance(event, CallDelta):
            segments.append(Segment(event.text, []))
        elif event.arguments:
            call = ToolCallItem(tool_index=event.index, name=event.name, parameters=event.arguments)
            segments.append(Segment("", [call]))
    return segments


def _joined(segments: list[Segment]) -> Segment:
    return Segment("".join(s.normal_text for s in segments), [call for s in segments for call in s.calls])
