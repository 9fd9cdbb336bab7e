"""The first stage, as sglang's reasoning detector."""

import re
from typing import Any

from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from glm_plugin.hosts.exchange import Exchange, exchange_of, toolset_of
from glm_plugin.hosts.reporting import Response, report_response
from glm_plugin.hosts.sglang.seams import HOST
from glm_plugin.schema.toolset import Toolset
from glm_plugin.turn import Turn
from glm_plugin.wire import CALL, CALL_END, STOPS, THINK, THINK_END, USER, Start

_CALLED_NAME = re.compile(rf"{CALL}([\w.:/-]+)")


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
        self._needs_content = force_nonempty_content
        self._exchange: Exchange
        self._response: Response | None = None
        self._kept: list[str] | None = [] if force_nonempty_content or not stream_reasoning else None
        """Reasoning that is sent only once it is complete, or may be needed as the content."""

    @property
    def in_reasoning(self) -> bool:
        if self._response is not None:
            return not self._response.parser.splitter.is_done
        exchange = exchange_of(self.glm_request)
        return exchange.turn.start is Start.REASONING if exchange else bool(self.force_reasoning)

    def detect_and_parse(self, text: str) -> Any:
        response = self._begin(text)
        reasoning, answer = self._finish(response, text)
        if CALL not in answer or not response.turn.tools.names:  # Then sglang does not run the tool detector.
            self._report(response)
        if self._needs_content and not answer:
            return StreamingParseResult(reasoning)
        return StreamingParseResult(answer, reasoning)

    def parse_streaming_increment(self, new_text: str) -> Any:
        response = self._response or self._begin()
        response.output.append(new_text)
        reasoning, answer = response.parser.splitter.feed(new_text)
        if self._kept is not None:
            reasoning = self._keep(self._kept, reasoning, is_over=bool(answer))
        return StreamingParseResult(answer, reasoning)

    def finish(self) -> Any:
        response = self._response or self._begin()
        reasoning, answer = self._finish(response, "")
        if not response.turn.tools.names:  # Then sglang does not run the tool detector.
            self._report(response)
        if self._kept is not None and self._needs_content and not answer:
            return StreamingParseResult("".join(self._kept) + reasoning)
        if self._kept is not None:
            reasoning = self._keep(self._kept, reasoning, is_over=True)
        return StreamingParseResult(answer, reasoning)

    def _keep(self, kept: list[str], reasoning: str, is_over: bool) -> str:
        kept.append(reasoning)
        if is_over:
            self._kept = None
        return reasoning if self.stream_reasoning else "".join(kept) if is_over else ""

    def _begin(self, whole_text: str = "") -> Response:
        self._exchange = exchange_of(self.glm_request) or Exchange(self._turn_without_prompt(whole_text))
        self._response = self._exchange.response = Response(self._exchange.turn)
        return self._response

    def _turn_without_prompt(self, whole_text: str) -> Turn:
        """For callers outside the serving layer, such as `/separate_reasoning`."""
        request = self.glm_request
        if not isinstance(request, ChatCompletionRequest):
            # With no tools declared, a call that ends the text is split off whatever its name.
            tools = Toolset(
                (name, {"type": "object"}, False) for name in set(_CALLED_NAME.findall(whole_text))
            )
        else:
            tools = toolset_of(() if request.tool_choice == "none" else request.tools or ())
        return Turn(tools, start=Start.REASONING if self.force_reasoning else Start.UNDECIDED)

    def _finish(self, response: Response, text: str) -> tuple[str, str]:
        response.output.append(text)
        return response.parser.splitter.feed(text, True, *self._exchange.ending)

    def _report(self, response: Response) -> None:
        report_response(HOST.logger, self._exchange.request_id, response, self._exchange.ending)
