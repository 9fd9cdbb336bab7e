"""sglang's serving classes, as they behave once a GLM parser is in use."""

from dataclasses import replace
from typing import Any

from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat

from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.hosts.policy import GrammarPolicy, options_for_prompt, tools_for_prompt
from glm_plugin.hosts.sglang import messages as history
from glm_plugin.hosts.sglang.seams import REASONING_PARSER_NAMES, TOOL_PARSER_NAMES
from glm_plugin.hosts.sglang.turn import Turn, TurnTools, toolset_of, turn_of
from glm_plugin.parsing.prompt import start_of, start_of_ids
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.toolset import Toolset
from glm_plugin.template.profile import TemplateProfile
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import Start


class GlmChat(OpenAIServingChat):
    """Messages and token counting go through the chat class, and the Responses class derives from it."""

    glm_profile: TemplateProfile
    glm_policy: GrammarPolicy
    glm_vocabulary: Vocabulary

    def _validate_request(self, request: Any, **options: Any) -> str | None:
        """Ours comes first, since sglang's own pass over the schemas knows no limits."""
        try:
            _ = toolset_of(self._effective_tools(request)).checked
        except SchemaError as error:
            return str(error)
        problem: str | None = super()._validate_request(request, **options)
        return problem

    def _process_messages(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        turn = self._new_turn(request)
        turn.attach_to(request)
        history.empty_unusable_arguments(request.messages)
        if request.continue_final_message and request.messages and self.glm_profile.is_glm:
            history.inline_prefilled_reasoning(request.messages[-1])
        result = super()._process_messages(request, *args, **kwargs)

        ids = result.prompt_ids
        turn.start = (
            start_of_ids(ids, self.glm_vocabulary)
            if ids and isinstance(ids, list)
            else start_of(result.prompt)
        )
        if self.reasoning_parser in REASONING_PARSER_NAMES:
            result.require_reasoning = turn.start.may_reason
        elif not self.reasoning_parser and turn.start is Start.REASONING:
            turn.choice = replace(turn.choice, after_reasoning=False)
        result.glm_turn = turn
        return result

    def _new_turn(self, request: Any) -> Turn:
        host_tools = super()._effective_tools(request)
        asked = request.tool_choice or "auto"
        choice = read_tool_choice(
            asked if isinstance(asked, str) else asked.model_dump(), request.parallel_tool_calls is not False
        )
        takes_calls = self.tool_call_parser in TOOL_PARSER_NAMES and asked != "none"
        tools = toolset_of(host_tools, self.glm_policy.makes_all_strict) if takes_calls else Toolset()
        if tools.checked:
            self.glm_policy.wants_tag(tools, choice)
        splits_reasoning = bool(self.reasoning_parser and request.separate_reasoning)
        return Turn(host_tools, tools, choice, self.glm_policy, self.glm_vocabulary, splits_reasoning)

    def _effective_tools(self, request: Any) -> Any:
        """sglang asks at every token, and its own answer takes a pass over the conversation."""
        turn = turn_of(request)
        return TurnTools(turn) if turn else super()._effective_tools(request)

    def _render_and_encode_chat_template(
        self, messages: list[Any], *, tools: list[Any] | None, template_kwargs: dict[str, Any], **options: Any
    ) -> Any:
        profile = self.glm_profile
        if profile.is_glm and not profile.renders_developer:
            messages = history.with_developer_as_system(messages)
        return super()._render_and_encode_chat_template(
            messages,
            tools=tools and tools_for_prompt(tools, profile),
            template_kwargs=options_for_prompt(template_kwargs, profile),
            **options,
        )

    def _append_assistant_prefix_to_prompt_ids(self, prompt_ids: list[int], assistant_prefix: str) -> Any:
        if self.glm_profile.is_glm:
            assistant_prefix = history.prefill(
                assistant_prefix, start_of_ids(prompt_ids, self.glm_vocabulary)
            )
        return super()._append_assistant_prefix_to_prompt_ids(prompt_ids, assistant_prefix)

    def apply_reasoning_enabled(self, request: Any, enabled: bool) -> None:
        """On a template that always thinks, the switch becomes the lowest effort when it renders."""
        if self.glm_profile.is_glm and self.reasoning_parser:
            request.chat_template_kwargs = {
                **(request.chat_template_kwargs or {}),
                "enable_thinking": enabled,
            }
        else:
            super().apply_reasoning_enabled(request, enabled)


class GlmResponses(GlmChat):
    async def _make_request(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        made = await super()._make_request(request, *args, **kwargs)
        turn: Turn = made[-1].glm_turn
        asked = request.tool_choice
        if isinstance(asked, dict) and asked.get("type") == "allowed_tools":  # sglang takes it for `auto`.
            turn.choice = read_tool_choice(asked, turn.choice.parallel, turn.choice.after_reasoning)
        turn.attach_to(request)
        return made

    def _response_tools_to_chat_tools(self, request: Any) -> Any:
        turn = turn_of(request)
        return TurnTools(turn) if turn else super()._response_tools_to_chat_tools(request)
