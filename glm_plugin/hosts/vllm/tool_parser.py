"""The tool half: the request's tools, its grammar, and the split parsing API."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from openai.types.responses import ToolChoiceAllowed
from vllm import envs
from vllm.entrypoints.generate.base.protocol import ExtractedToolCallInformation, FunctionCall, ToolCall
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.exceptions import VLLMValidationError
from vllm.tool_parsers import ToolParser
from vllm.tool_parsers.tool_strict_level import ToolStrictLevel
from vllm.tool_parsers.utils import get_function_tools
from xgrammar import StructuralTag

from glm_plugin.cache import SizedCache
from glm_plugin.grammar.choice import Choice, read_tool_choice
from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.policy import GrammarPolicy, counted_tag
from glm_plugin.hosts.vllm.deltas import delta_of
from glm_plugin.parsing.parser import assemble
from glm_plugin.parsing.reader import CallReader
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.toolset import Toolset
from glm_plugin.vocabulary import vocabulary_of

_own_tags: SizedCache[int, bool] = SizedCache(4096)


def is_own_tag(text: str | None) -> bool:
    """Whether the plugin built this, all of it, for a recent request."""
    return text is not None and _own_tags.get(hash(text)) is not None


def _choice_of(request: Any, after_reasoning: bool) -> Choice:
    asked = request.tool_choice or "auto"
    return read_tool_choice(
        asked if isinstance(asked, str) else asked.model_dump(exclude_none=True),
        request.parallel_tool_calls is not False,
        after_reasoning,
    )


class GlmToolParser(ToolParser):
    structural_tag_model = "glm_4_7"
    supports_required_and_named = False
    engine_based_streaming = True
    default_tool_strict_level = ToolStrictLevel.FUNCTION
    policy: ClassVar[GrammarPolicy] = GrammarPolicy()

    def __init__(self, tokenizer: Any, tools: Any = None) -> None:
        super().__init__(tokenizer)
        self._reader: CallReader | None = None
        self._choice: Choice | None = None
        self._has_built_tag = False

    def toolset(self, request: Any, all_strict: bool = False) -> Toolset:
        if not request.tools or request.tool_choice == "none":
            return Toolset()
        all_strict = all_strict or self.policy.makes_all_strict
        if type(request) is ChatCompletionRequest:
            functions = [tool.function for tool in request.tools]
        else:
            functions = [getattr(tool, "function", tool) for tool in get_function_tools(request.tools)]
        return Toolset(
            [(tool.name, tool.parameters, all_strict or tool.strict is True) for tool in functions]
        )

    def new_reader(self, request: Any, tools: Toolset) -> CallReader:
        tag = getattr(request.structured_outputs, "structural_tag", None)
        # `adjust_request` has by now turned a `response_format` into one of two alternatives.
        has_format = tag is not None and '"format": {"type": "or"' in tag[:64]
        return CallReader(tools, request.parallel_tool_calls is not False, calls_come_first=has_format)

    def constrain(self, request: Any, apply_tag: Any, after_reasoning: bool) -> Any:
        """Run `apply_tag`, vLLM's own logic for strict levels and response formats, around our tag."""
        asked = request.tool_choice
        if not request.tools or asked in (None, "none"):
            return apply_tag(request)
        has_format = request.extract_structured_outputs() is not None
        try:
            self._choice = _choice_of(request, after_reasoning)
        except SchemaError:  # A hosted tool, which is vLLM's business.
            return apply_tag(request)
        if isinstance(asked, ToolChoiceAllowed):  # vLLM would send no grammar for it.
            request.tool_choice = asked.mode
        try:
            request = apply_tag(request)
        finally:
            request.tool_choice = asked
        if self._has_built_tag and (self._choice.required or not has_format):
            _own_tags.put(hash(request.structured_outputs.structural_tag), True, 1)
        return request

    def get_structural_tag(self, request: Any, *, reasoning: bool = False, strict_level: int = 0) -> Any:
        tools = self.toolset(request, all_strict=strict_level >= ToolStrictLevel.PARAMETER)
        if not tools.names or not envs.VLLM_ENFORCE_STRICT_TOOL_CALLING:
            return None
        try:
            choice = self._choice or _choice_of(request, after_reasoning=not reasoning)
            if not self.policy.wants_tag(tools, choice):
                return None
            # Beside a response format, vLLM asks for the calls as one of two alternatives.
            choice = replace(choice, required=choice.required or request.tool_choice == "required")
            tag = counted_tag(tools, choice, vocabulary_of(self.model_tokenizer))
        except SchemaError as error:
            raise VLLMValidationError(str(error), parameter="tools") from None
        self._has_built_tag = True
        return StructuralTag.model_validate(tag.as_dict())

    def adjust_request(self, request: Any) -> Any:
        request.skip_special_tokens = False
        return request

    # The rest serves beside another family's reasoning parser. Otherwise `GlmParser` drives the reader.

    def extract_tool_calls(self, model_output: str, request: Any) -> Any:
        reader = self.new_reader(request, self.toolset(request))
        message = assemble(reader.feed(model_output, final=True), [])
        metrics().count_response(reader)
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
        self._reader = self._reader or self.new_reader(request, self.toolset(request))
        return delta_of(self._reader.feed(delta_text))

    def finish_streaming(self) -> Any:
        if self._reader is None:
            return None
        delta = delta_of(self._reader.feed("", final=True))
        metrics().count_response(self._reader)
        return delta
