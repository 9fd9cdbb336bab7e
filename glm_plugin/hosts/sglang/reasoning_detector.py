"""The first stage, as sglang's reasoning detector."""

import inspect
from typing import Any

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.sglang.turn import toolset_of, turn_of
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from glm_plugin.wire import CALL, CALL_END, STOPS, THINK, THINK_END, USER, Start


class GlmReasoningDetector(BaseReasoningFormatDetector):
    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool = False,
        force_nonempty_content: bool = False,
        continue_final_message: bool = False,
        previous_content: str = "",
    ) -> None:
        """The prefill's arguments are unused, since the prompt's end says the same more surely."""
        super().__init__(
            THINK,
            THINK_END,
            think_excluded_tokens=[CALL, CALL_END, "<eop>", USER, STOPS[0]],
            force_reasoning=force_reasoning,
            stream_reasoning=stream_reasoning,
            tool_start_token=CALL,
            thinks_internally=True,
            reasoning_default="enable_thinking",
            force_nonempty_content=force_nonempty_content,
        )
        self.glm_request: Any = None
        self._splitter: ReasoningSplitter | None = None
        self._kept: list[str] | None = [] if force_nonempty_content or not stream_reasoning else None
        """Reasoning that is sent only once it is complete, or may be needed as the content."""

    @property
    def in_reasoning(self) -> bool:
        return not self._splitter.is_done if self._splitter else self._start() is Start.REASONING

    def detect_and_parse(self, text: str) -> Any:
        reasoning, answer = self._finish(self._new_splitter(), text)
        return self._maybe_apply_force_nonempty_content(StreamingParseResult(answer, reasoning))

    def parse_streaming_increment(self, new_text: str) -> Any:
        reasoning, answer = (self._splitter or self._new_splitter()).feed(new_text)
        if self._kept is not None:
            reasoning = self._keep(self._kept, reasoning, is_over=bool(answer))
        return StreamingParseResult(answer, reasoning)

    def finish(self) -> Any:
        reasoning, answer = self._finish(self._splitter or self._new_splitter(), "")
        if self._kept is not None and self._force_nonempty_content and not answer:
            return StreamingParseResult("".join(self._kept) + reasoning)
        if self._kept is not None:
            reasoning = self._keep(self._kept, reasoning, is_over=True)
        return StreamingParseResult(answer, reasoning)

    def _keep(self, kept: list[str], reasoning: str, is_over: bool) -> str:
        kept.append(reasoning)
        if is_over:
            self._kept = None
        return reasoning if self.stream_reasoning else "".join(kept) if is_over else ""

    def _start(self) -> Start:
        turn = turn_of(self.glm_request)
        return turn.start if turn else Start.REASONING if self.force_reasoning else Start.UNDECIDED

    def _new_splitter(self) -> ReasoningSplitter:
        request, turn = self.glm_request, turn_of(self.glm_request)
        if turn is not None:
            tools = turn.tools
        elif isinstance(request, ChatCompletionRequest) and request.tool_choice != "none":
            tools = toolset_of(request.tools or ())
        else:
            tools = Toolset()
        self._splitter = ReasoningSplitter(self._start(), tools)
        return self._splitter

    def _finish(self, splitter: ReasoningSplitter, text: str) -> tuple[str, str]:
        result = splitter.feed(text, final=True)
        if splitter.repairs:
            metrics().count_repairs(splitter.repairs)
        return result


# sglang inspects the signature for each request, which takes longer than parsing a short turn.
GlmReasoningDetector.__signature__ = inspect.signature(GlmReasoningDetector)
