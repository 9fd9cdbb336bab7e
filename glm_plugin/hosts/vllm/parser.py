"""One object that parses reasoning and calls, in place of vLLM's relay between two."""

from collections.abc import Sequence
from typing import Any

from vllm.entrypoints.generate.base.protocol import FunctionCall
from vllm.parser.abstract_parser import DelegatingParser
from vllm.parser.metrics import record_tool_parser_invocation

from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.vllm.deltas import delta_of, message
from glm_plugin.hosts.vllm.reasoner import GlmReasoningParser
from glm_plugin.hosts.vllm.tool_parser import GlmToolParser
from glm_plugin.parsing.parser import Parser
from glm_plugin.parsing.prompt import start_of_ids
from glm_plugin.parsing.reader import CallReader
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from glm_plugin.vocabulary import vocabulary_of
from glm_plugin.wire import Start


def specialise(composed: Any) -> Any:
    """`composed` is the class that vLLM made from the two flags, of which at least one is ours."""
    if composed.tool_parser_cls not in (GlmToolParser, None):
        return composed
    mixin = GlmParser if composed.reasoning_parser_cls in (GlmReasoningParser, None) else GlmGrammar
    return type(mixin.__name__, (mixin, composed), {})


class GlmGrammar(DelegatingParser):
    _thinks_under_grammar = False

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        if self._reasoning_parser is None:
            start = start_of_ids(prompt_token_ids, vocabulary_of(self.model_tokenizer))
            self._thinks_under_grammar = start is Start.REASONING
        elif isinstance(self._reasoning_parser, GlmReasoningParser):  # vLLM 0.32 does not pass it on.
            self._reasoning_parser.set_prompt_token_ids(prompt_token_ids)
        else:
            super().set_prompt_token_ids(prompt_token_ids)

    def _apply_structural_tag(self, request: Any) -> Any:
        return self._tool_parser.constrain(
            request, super()._apply_structural_tag, not self._thinks_under_grammar
        )


class GlmParser(GlmGrammar):
    _splitter: ReasoningSplitter | None = None
    _reader: CallReader
    _shows_reasoning = True

    def parse(
        self,
        model_output: str,
        request: Any,
        enable_auto_tools: bool = False,
        model_output_token_ids: Sequence[int] = (),
    ) -> tuple[str | None, str | None, list[Any]]:
        splitter, reader = self._stages(request)
        parsed = Parser(splitter, reader).parse(model_output)
        self._count(splitter, reader, request, is_streaming=False)
        calls = [FunctionCall(name=call.name, arguments=call.arguments) for call in parsed.tool_calls]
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
        """Reads only the text: with a stop string set, the ids run ahead of it."""
        splitter = self._splitter
        if splitter is None:
            if prompt_token_ids is not None:
                self.set_prompt_token_ids(prompt_token_ids)
            splitter, self._reader = self._stages(request)
            self._splitter, self._shows_reasoning = splitter, request.include_reasoning
        reasoning = ""
        if not splitter.is_done:
            reasoning, delta_text = splitter.feed(delta_text, finished)
            if not self._shows_reasoning:
                reasoning = ""
            if not delta_text and not finished:
                return message({"reasoning": reasoning}) if reasoning else None
        events = self._reader.feed(delta_text, finished)
        if finished:
            self._count(splitter, self._reader, request, is_streaming=True)
        return delta_of(events, reasoning) if events or reasoning else None

    def _stages(self, request: Any) -> tuple[ReasoningSplitter, CallReader]:
        tool_parser, reasoner = self._tool_parser, self._reasoning_parser
        tools = tool_parser.toolset(request) if tool_parser else Toolset()
        splitter = reasoner.new_splitter(tools) if reasoner else ReasoningSplitter(Start.CONTINUATION, tools)
        return splitter, tool_parser.new_reader(request, tools) if tool_parser else CallReader(tools)

    def _count(
        self, splitter: ReasoningSplitter, reader: CallReader, request: Any, is_streaming: bool
    ) -> None:
        metrics().count_repairs(splitter.repairs)
        metrics().count_response(reader)
        if self._tool_parser:
            record_tool_parser_invocation(
                is_tool_called=reader.calls > 0, is_streaming=is_streaming, request=request
            )
