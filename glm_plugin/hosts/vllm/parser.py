"""One object that parses reasoning and calls, in place of vLLM's relay between two."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from vllm.entrypoints.generate.base.protocol import FunctionCall
from vllm.parser.abstract_parser import DelegatingParser
from vllm.parser.metrics import record_tool_parser_invocation

from glm_plugin.hosts.exchange import Exchange, exchange_of
from glm_plugin.hosts.reporting import Ending, Response
from glm_plugin.hosts.vllm.deltas import delta_of
from glm_plugin.hosts.vllm.reasoner import GlmReasoningParser
from glm_plugin.hosts.vllm.request import HAS_FORMAT, read_ending, read_turn
from glm_plugin.hosts.vllm.seams import HOST
from glm_plugin.hosts.vllm.tool_parser import GlmToolParser
from glm_plugin.wire import Start


def specialise(composed: Any) -> Any:
    """`composed` is the class that vLLM made from the two flags, of which at least one is ours."""
    if composed.tool_parser_cls not in (GlmToolParser, None):
        return composed
    mixin = GlmParser if composed.reasoning_parser_cls in (GlmReasoningParser, None) else GlmToolsOnly
    return type(mixin.__name__, (mixin, composed), {})


class _WithoutStockTag(DelegatingParser):
    def _apply_structural_tag(self, request: Any) -> Any:
        """`GlmOnlineRenderer` sets the tag, since it also knows the conversation and the prompt."""
        return request


class GlmToolsOnly(_WithoutStockTag):
    """vLLM relays the text from another family's reasoning parser, but not how it ended."""

    def parse(
        self,
        model_output: str,
        request: Any,
        enable_auto_tools: bool = False,
        model_output_token_ids: Sequence[int] = (),
    ) -> Any:
        text, ending = read_ending(model_output, model_output_token_ids, request, self.model_tokenizer)
        self.tool_parser.ending = ending
        return super().parse(text, request, enable_auto_tools, model_output_token_ids)

    def parse_delta(
        self, delta_text: str, delta_token_ids: list[int], request: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if kwargs["finished"]:
            delta_text, ending = read_ending(delta_text, delta_token_ids, request, self.model_tokenizer)
            self.tool_parser.ending = ending
        return super().parse_delta(delta_text, delta_token_ids, request, *args, **kwargs)


class GlmParser(_WithoutStockTag):
    _response: Response | None = None
    _reasoning_field: str | None
    _ids: list[int] | None
    """All of a stream's ids, if a stop string could be among them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_told_of_format = (kwargs.get("chat_template_kwargs") or {}).get(HAS_FORMAT) is True

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        if self.reasoning_parser is not None:  # vLLM 0.32 does not pass it on.
            self.reasoning_parser.set_prompt_token_ids(prompt_token_ids)

    def parse(
        self,
        model_output: str,
        request: Any,
        enable_auto_tools: bool = False,
        model_output_token_ids: Sequence[int] = (),
    ) -> tuple[str | None, str | None, list[Any]]:
        text, ending = read_ending(model_output, model_output_token_ids, request, self.model_tokenizer)
        response = self._new_response(request)
        response.output.append(text)
        parsed = response.parser.parse(text, *ending)
        self._report(response, ending, request, is_streaming=False)
        calls = [FunctionCall(name=call.name, arguments=call.arguments) for call in parsed.tool_calls]
        if not response.turn.splits_reasoning:
            return None, parsed.reasoning + parsed.content or None, calls
        return parsed.reasoning or None, parsed.content or None, calls

    def parse_delta(
        self,
        delta_text: str,
        delta_token_ids: list[int],
        request: Any,
        prompt_token_ids: list[int] | None = None,
        *,
        finished: bool,
    ) -> Any:
        """Parses only the text: with a stop string set, the ids run ahead of it."""
        response = self._response or self._begin_stream(request, prompt_token_ids)
        if self._ids is not None:
            self._ids += delta_token_ids
        if not finished:
            response.output.append(delta_text)
            events = response.parser.feed(delta_text)
            return delta_of(events, self._reasoning_field) if events else None
        text, ending = read_ending(delta_text, self._ids or delta_token_ids, request, self.model_tokenizer)
        response.output.append(text)
        events = response.parser.feed(text, True, *ending)
        self._report(response, ending, request, is_streaming=True)
        return delta_of(events, self._reasoning_field)

    def _begin_stream(self, request: Any, prompt_token_ids: list[int] | None) -> Response:
        if prompt_token_ids is not None:
            self.set_prompt_token_ids(prompt_token_ids)
        self._response = response = self._new_response(request)
        self._ids = [] if request.stop else None
        if response.turn.splits_reasoning:
            self._reasoning_field = "reasoning" if request.include_reasoning else None
        else:
            self._reasoning_field = "content"
        return response

    def _new_response(self, request: Any) -> Response:
        exchange, reasoner = exchange_of(request), self.reasoning_parser
        if exchange is not None:
            response = Response(exchange.turn)
        else:  # The request was rendered elsewhere, as for derender.
            start = reasoner.start if reasoner else Start.UNDECIDED
            turn = read_turn(request, start, self.tool_parser is not None, reasoner is not None)
            response = Response(replace(turn, has_format=True) if self._is_told_of_format else turn)
        if reasoner is not None:
            reasoner.follow(response.parser.splitter)
        return response

    def _report(self, response: Response, ending: Ending, request: Any, is_streaming: bool) -> None:
        exchange = exchange_of(request) or Exchange(response.turn, request.request_id)
        exchange.finish(HOST.logger, response, ending)
        if self.tool_parser:
            record_tool_parser_invocation(
                is_tool_called=response.parser.reader.calls > 0, is_streaming=is_streaming, request=request
            )
