"""The second stage, as sglang's tool detector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from sglang.srt.environ import envs
from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.core_types import StreamingParseResult, ToolCallItem
from xgrammar import StructuralTag

from glm_plugin.hosts.exchange import Exchange, choice_of, toolset_of
from glm_plugin.hosts.policy import GrammarPolicy
from glm_plugin.hosts.reporting import Response, report_response, report_tag
from glm_plugin.hosts.sglang.seams import HOST
from glm_plugin.parsing.events import CallDelta, Event
from glm_plugin.parsing.parser import Parser, assemble
from glm_plugin.parsing.reader import CallReader
from glm_plugin.turn import Turn
from glm_plugin.vocabulary import vocabulary_of
from glm_plugin.wire import CALL, CALL_END, Start


class ExchangeTools(list[Any]):
    """A request's tools are all that reaches this detector, so the exchange rides on their list."""

    def __init__(self, tools: list[Any], exchange: Exchange) -> None:
        super().__init__(tools)
        self.exchange = exchange

    def attach_to(self, request: Any) -> None:
        self.exchange.attach_to(request)
        request.__pydantic_private__["_glm_tools"] = self

    @staticmethod
    def of(request: Any) -> "ExchangeTools | None":
        tools: ExchangeTools | None = request.__pydantic_private__.get("_glm_tools")
        return tools


def strict_level() -> int | None:
    level = envs.SGLANG_TOOL_STRICT_LEVEL
    return int(level.get()) if level.is_set() else None


class GlmToolDetector(BaseFormatDetector):
    def __init__(self, tokenizer: Any = None) -> None:
        super().__init__()
        self.bot_token, self.eot_token = CALL, CALL_END
        self.incomplete_tool_call_indices: set[int] = set()
        self._tokenizer = tokenizer
        self._stage: Parser | CallReader | None = None
        """The second stage alone if the reasoning detector runs the first, and otherwise both."""
        self._exchange: Exchange
        self._response: Response

    def has_tool_call(self, text: str) -> bool:
        return CALL in text

    def detect_and_parse(self, text: str, tools: list[Any]) -> Any:
        self._begin(tools)
        message = assemble(self._finish(text, tools), [])
        calls = [
            ToolCallItem(tool_index=index, name=call.name, parameters=call.arguments)
            for index, call in enumerate(message.tool_calls)
        ]
        return StreamingParseResult(normal_text=message.reasoning + message.content, calls=calls)

    def parse_streaming_segments(self, new_text: str, tools: list[Any]) -> list[Any]:
        stage = self._stage or self._begin(tools)
        if not new_text:
            return []
        if stage is self._response.parser:
            self._response.output.append(new_text)
        events = stage.feed(new_text)
        return _segments(events) if events else []

    def finish_streaming_segments(self, tools: list[Any]) -> list[Any]:
        return _segments(self._finish("", tools))

    def parse_streaming_increment(self, new_text: str, tools: list[Any]) -> Any:
        return _joined(self.parse_streaming_segments(new_text, tools))

    def finish(self, tools: list[Any]) -> Any:
        return _joined(self.finish_streaming_segments(tools))

    def _begin(self, tools: list[Any]) -> Parser | CallReader:
        if isinstance(tools, ExchangeTools):
            exchange = tools.exchange
        else:
            exchange = Exchange(Turn(toolset_of(tools), start=Start.CONTINUATION))
        # sglang gives a choice's first text to its reasoning detector and then, at once, to this one.
        begun, exchange.response = exchange.response, None
        if begun is not None:
            self._response, self._stage = begun, begun.parser.reader
        else:
            turn = exchange.turn
            # Another family's detector has taken the reasoning away, or there is none and it stays.
            self._response = Response(
                replace(turn, start=Start.CONTINUATION) if turn.splits_reasoning else turn
            )
            self._stage = self._response.parser
        self._exchange = exchange
        self.incomplete_tool_call_indices = self._response.parser.reader.unfinished
        return self._stage

    def _finish(self, text: str, tools: list[Any]) -> Sequence[Event]:
        stage = self._stage or self._begin(tools)
        exchange, response = self._exchange, self._response
        if stage is response.parser:
            response.output.append(text)
        events = stage.feed(text, True, *exchange.ending)
        report_response(HOST.logger, exchange.request_id, response, exchange.ending)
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
        if not tools or isinstance(tools, ExchangeTools):
            return None
        turn = Turn(toolset_of(tools), choice_of(tool_choice, parallel_tool_calls))
        tag = turn.tag(self._tokenizer and vocabulary_of(self._tokenizer), covers_reasoning=thinking_mode)
        report_tag(HOST.logger, tag)
        return StructuralTag.model_validate_json(tag.as_json())


def _segments(events: Sequence[Event]) -> list[Any]:
    segments = []
    for event in events:
        if not isinstance(event, CallDelta):
            segments.append(StreamingParseResult(normal_text=event.text, calls=[]))
        elif event.arguments:
            call = ToolCallItem(tool_index=event.index, name=event.name, parameters=event.arguments)
            segments.append(StreamingParseResult(calls=[call]))
    return segments


def _joined(segments: list[Any]) -> Any:
    text = "".join(segment.normal_text for segment in segments)
    return StreamingParseResult(
        normal_text=text, calls=[call for segment in segments for call in segment.calls]
    )
