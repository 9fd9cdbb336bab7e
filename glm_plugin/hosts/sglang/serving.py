"""sglang's serving classes, as they behave once a GLM parser is in use."""

from dataclasses import replace
from typing import Any

from glm_plugin.conversation import quoting_of
from glm_plugin.hosts.exchange import Exchange, choice_of, toolset_of
from glm_plugin.hosts.policy import (
    GrammarPolicy,
    apply_switches,
    body_of,
    messages_for_prompt,
    options_for_prompt,
    tools_for_prompt,
    warn_of_dropped_tool,
)
from glm_plugin.hosts.sglang import messages as history
from glm_plugin.hosts.sglang import namespaces
from glm_plugin.hosts.sglang.endings import NotesEndings
from glm_plugin.hosts.sglang.seams import HOST, REASONING_PARSER_NAMES, TOOL_PARSER_NAMES
from glm_plugin.hosts.sglang.tool_detector import ExchangeTools
from glm_plugin.parsing.prompt import start_of, start_of_ids
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.toolset import Toolset
from glm_plugin.template.profile import TemplateProfile
from glm_plugin.turn import Turn
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import Quoting


class GlmChat(NotesEndings):
    """Messages and token counting go through the chat class, and the Responses class derives from it."""

    glm_profile: TemplateProfile
    glm_policy: GrammarPolicy
    glm_vocabulary: Vocabulary

    def handle_request(self, request: Any, raw_request: Any) -> Any:
        self._read_switches(request, raw_request)
        return super().handle_request(request, raw_request)

    def _read_switches(self, request: Any, raw_request: Any) -> None:
        if self.glm_profile.is_glm:
            apply_switches(request, body_of(raw_request))

    def _validate_request(self, request: Any, **options: Any) -> str | None:
        """Ours comes first, since sglang's own pass over the schemas knows no limits."""
        try:
            _ = self._toolset(request).checked
        except SchemaError as error:
            return str(error)
        problem: str | None = super()._validate_request(request, **options)
        return problem

    def _process_messages(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        tools = self._toolset(request)
        _ = tools.checked
        exchange = Exchange(
            Turn(
                tools,
                choice_of(request.tool_choice, request.parallel_tool_calls),
                quoting=quoting_of(request.messages) if tools.names else Quoting.NONE,
                splits_reasoning=bool(self.reasoning_parser and request.separate_reasoning),
            )
        )
        self.glm_policy.wants_tag(exchange.turn)
        host_tools = ExchangeTools(super()._effective_tools(request), exchange)
        host_tools.attach_to(request)
        history.empty_unusable_arguments(request.messages)
        if request.continue_final_message and request.messages and self.glm_profile.is_glm:
            history.inline_prefilled_reasoning(request.messages[-1])
        result = super()._process_messages(request, *args, **kwargs)

        ids = result.prompt_ids
        has_ids = ids and isinstance(ids, list)
        start = start_of_ids(ids, self.glm_vocabulary) if has_ids else start_of(result.prompt)
        exchange.turn = replace(exchange.turn, start=start)
        if self.reasoning_parser in REASONING_PARSER_NAMES:
            result.require_reasoning = start.may_reason
        result.glm_tools = host_tools
        return result

    def _toolset(self, request: Any) -> Toolset:
        if self.tool_call_parser not in TOOL_PARSER_NAMES or request.tool_choice == "none":
            return Toolset()
        return toolset_of(super()._effective_tools(request), self.glm_policy.makes_all_strict)

    def _effective_tools(self, request: Any) -> Any:
        """sglang asks at every token, and its own answer takes a pass over the conversation."""
        tools = ExchangeTools.of(request)
        return super()._effective_tools(request) if tools is None else tools

    def _render_and_encode_chat_template(
        self, messages: list[Any], *, tools: list[Any] | None, template_kwargs: dict[str, Any], **options: Any
    ) -> Any:
        profile = self.glm_profile
        if profile.is_glm and not profile.renders_developer:
            messages = history.with_developer_as_system(messages)
        return super()._render_and_encode_chat_template(
            messages_for_prompt(messages, profile),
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
    def create_responses(self, request: Any, raw_request: Any = None) -> Any:
        self._read_switches(request, raw_request)
        if request.tools and self.tool_call_parser in TOOL_PARSER_NAMES:
            namespaces.flatten(request)
            for tool_type in {tool.type for tool in request.tools}.difference(namespaces.CALLABLE_TYPES):
                warn_of_dropped_tool(HOST.logger, tool_type)
        return super().create_responses(request, raw_request)

    def _normalize_response_message_for_chat(self, message: Any, **options: Any) -> Any:
        return super()._normalize_response_message_for_chat(namespaces.with_flat_name(message), **options)

    async def _make_request(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        made = await super()._make_request(request, *args, **kwargs)
        tools: ExchangeTools = made[-1].glm_tools
        exchange, asked = tools.exchange, request.tool_choice
        exchange.request_id = request.request_id
        if isinstance(asked, dict) and asked.get("type") == "allowed_tools":  # sglang takes it for `auto`.
            exchange.turn = replace(exchange.turn, choice=choice_of(asked, request.parallel_tool_calls))
        tools.attach_to(request)
        return made

    def _response_tools_to_chat_tools(self, request: Any) -> Any:
        tools = ExchangeTools.of(request)
        return super()._response_tools_to_chat_tools(request) if tools is None else tools
