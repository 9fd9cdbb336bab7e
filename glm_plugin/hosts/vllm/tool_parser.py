"""The tool half by itself, beside another family's reasoning parser. Otherwise `GlmParser` does its work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vllm.entrypoints.generate.base.protocol import ExtractedToolCallInformation, FunctionCall, ToolCall
from vllm.tool_parsers import ToolParser

from glm_plugin.hosts.exchange import Exchange, exchange_of
from glm_plugin.hosts.reporting import NATURAL_END, Response
from glm_plugin.hosts.vllm.deltas import delta_of
from glm_plugin.hosts.vllm.request import read_turn
from glm_plugin.hosts.vllm.seams import HOST
from glm_plugin.wire import Start


class GlmToolParser(ToolParser):
    structural_tag_model = "glm_4_7"
    supports_required_and_named = False
    engine_based_streaming = True

    def __init__(self, tokenizer: Any, tools: Any = None) -> None:
        super().__init__(tokenizer)
        self.ending = NATURAL_END
        """Set before the last text arrives, by the parser that holds both halves."""
        self._response: Response | None = None
        self._request: Any = None

    def adjust_request(self, request: Any) -> Any:
        request.skip_special_tokens = False
        return request

    def extract_tool_calls(self, model_output: str, request: Any) -> Any:
        response = self._new_response(request)
        response.output.append(model_output)
        message = response.parser.parse(model_output, *self.ending)
        self._report(response)
        calls = [
            ToolCall(function=FunctionCall(name=c.name, arguments=c.arguments)) for c in message.tool_calls
        ]
        return ExtractedToolCallInformation(
            tools_called=bool(calls), tool_calls=calls, content=message.content or None
        )

    def extract_tool_calls_streaming(
        self,
        previous_text: str,
        current_text: str,
        delta_text: str,
        previous_token_ids: Sequence[int],
        current_token_ids: Sequence[int],
        delta_token_ids: Sequence[int],
        request: Any,
    ) -> Any:
        response = self._response or self._new_response(request)
        response.output.append(delta_text)
        return delta_of(response.parser.feed(delta_text))

    def finish_streaming(self) -> Any:
        if self._response is None:
            return None
        delta = delta_of(self._response.parser.feed("", True, *self.ending))
        self._report(self._response)
        return delta

    def _new_response(self, request: Any) -> Response:
        exchange = exchange_of(request)
        turn = exchange.turn if exchange else read_turn(request, Start.CONTINUATION)
        # The other parser has already taken the reasoning away.
        self._response, self._request = Response(replace(turn, start=Start.CONTINUATION)), request
        return self._response

    def _report(self, response: Response) -> None:
        exchange = exchange_of(self._request) or Exchange(response.turn, self._request.request_id)
        exchange.finish(HOST.logger, response, self.ending)
