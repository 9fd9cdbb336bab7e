"""Giving each request its `Turn` and its tag, once the prompt is rendered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from vllm import envs
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.renderers.online_renderer import OnlineRenderer
from vllm.sampling_params import StructuredOutputsParams
from vllm.tool_parsers.utils import require_function_tools

from glm_plugin.conversation import quoting_of
from glm_plugin.hosts.exchange import Exchange, exchange_of
from glm_plugin.hosts.policy import GrammarPolicy
from glm_plugin.hosts.reporting import report_tag
from glm_plugin.hosts.vllm import seams
from glm_plugin.hosts.vllm.reasoner import GlmReasoningParser
from glm_plugin.hosts.vllm.refusal import refusing_bad_tools
from glm_plugin.hosts.vllm.request import COVERS_REASONING, HAS_FORMAT, read_turn
from glm_plugin.parsing.prompt import start_of_ids
from glm_plugin.turn import Turn
from glm_plugin.vocabulary import Vocabulary, vocabulary_of
from glm_plugin.wire import Quoting


@dataclass
class OwnTag(StructuredOutputsParams):
    """A tag that the plugin wrote, all of it. The HTTP process need not parse it to know that it is valid."""


def validate_unless_own(original: Callable[[Any], None], params: Any) -> None:
    if not isinstance(params.structured_outputs, OwnTag):
        original(params)


class GlmOnlineRenderer(OnlineRenderer):
    glm_policy: GrammarPolicy

    async def preprocess_chat(self, request: Any, messages: Any, *args: Any, **kwargs: Any) -> Any:
        conversation, inputs = await super().preprocess_chat(request, messages, *args, **kwargs)
        # `/tokenize` comes without a parser, and a request with hosted tools is rendered at each step.
        if kwargs.get("parser") is not None and exchange_of(request) is None:
            vocabulary = vocabulary_of(self.renderer.get_tokenizer())
            ids = seams.PROMPT_IDS.resolve()(self.model_config, inputs[0]).token_ids
            quoting = quoting_of(conversation or messages) if request.tools else Quoting.NONE
            turn = read_turn(
                request,
                start_of_ids(ids or (), vocabulary),
                splits_reasoning=self.parser.reasoning_parser_cls is not None,
                quoting=quoting,
                all_strict=self.glm_policy.makes_all_strict,
            )
            with refusing_bad_tools():
                self._constrain(request, turn, vocabulary)
            Exchange(turn, request.request_id).attach_to(request)
            if turn.has_format:
                _pass_on(request, HAS_FORMAT)
        return conversation, inputs

    def _constrain(self, request: Any, turn: Turn, vocabulary: Vocabulary) -> None:
        if request.tools and turn.choice.required and not turn.tools.names:
            require_function_tools(request.tools)  # It refuses the request in vLLM's own words.
        if not envs.VLLM_ENFORCE_STRICT_TOOL_CALLING or not self.glm_policy.wants_tag(turn):
            return
        # A forced call leaves no answer for a format to apply to.
        constraint = None if turn.choice.required else request.extract_structured_outputs()
        answer_format = None
        if constraint is not None:
            if turn.choice.allowed == () or not seams.FORMAT_CHECK.resolve()(constraint):
                return  # The format applies alone, through whichever backend can run it.
            answer_format = seams.FORMAT.resolve()(constraint).model_dump()
            turn = replace(turn, has_format=True)

        # Another family's reasoning parser decides by itself when the grammar starts.
        covers_reasoning = self.parser.reasoning_parser_cls in (GlmReasoningParser, None)
        tag = turn.tag(vocabulary, covers_reasoning)
        report_tag(seams.HOST.logger, tag)
        kind = OwnTag if answer_format is None else StructuredOutputsParams
        request.structured_outputs = kind(structural_tag=tag.as_json(answer_format))
        if isinstance(request, ChatCompletionRequest):
            request.response_format = None
            request._grammar_from_parser = covers_reasoning
        else:
            request.text = None
            # Responses lacks that attribute in vLLM 0.32, and `/v1/responses/render` drops it.
            if covers_reasoning:
                _pass_on(request, COVERS_REASONING)


def _pass_on(request: Any, fact: str) -> None:
    request.chat_template_kwargs = {**(request.chat_template_kwargs or {}), fact: True}
