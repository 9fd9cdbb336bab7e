"""Required-first tools, thinking switches and a known effort, on their way into the template."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel
from vllm.renderers.base import BaseRenderer

from glm_plugin.hosts.patching import extend, is_first
from glm_plugin.hosts.policy import (
    apply_switches,
    body_of,
    messages_for_prompt,
    options_for_prompt,
    tools_for_prompt,
)
from glm_plugin.hosts.vllm import seams
from glm_plugin.hosts.vllm.refusal import refusing_bad_tools
from glm_plugin.template.profile import UNKNOWN, TemplateProfile, profile_template
from glm_plugin.template.switches import switches_in


class GlmRenderer(BaseRenderer):
    """Chat, Responses, Messages, token counting and the render endpoints all pass through here."""

    def render_messages(self, messages: Any, params: Any) -> Any:
        return super().render_messages(*self._for_glm(messages, params))

    async def render_messages_async(self, messages: Any, params: Any) -> Any:
        return await super().render_messages_async(*self._for_glm(messages, params))

    def glm_profile(self, chat_template: str | None) -> TemplateProfile:
        if self.tokenizer is None:
            return UNKNOWN
        source = seams.TEMPLATE.resolve()(
            self.tokenizer, chat_template, tools=[], model_config=self.model_config
        )
        return profile_template(source) if source else UNKNOWN

    def _for_glm(self, messages: Any, params: Any) -> tuple[Any, Any]:
        profile = self.glm_profile(params.chat_template)
        options = options_for_prompt(params.chat_template_kwargs, profile)
        if options.get("tools"):
            options["tools"] = _checked_for_prompt(options["tools"], profile)
        return messages_for_prompt(messages, profile), replace(params, chat_template_kwargs=options)


def _build_chat_params(original: Callable[..., Any], request: Any, *args: Any, **kwargs: Any) -> Any:
    params = original(request, *args, **kwargs)
    body = {**(request.model_extra or {}), "chat_template_kwargs": request.chat_template_kwargs}
    if isinstance(reasoning := vars(request).get("reasoning"), BaseModel):  # Responses declares this field.
        body["reasoning"] = reasoning.model_extra
    switches = switches_in(body)
    return (
        replace(params, chat_template_kwargs=params.chat_template_kwargs | switches) if switches else params
    )


def _handle_messages(
    original: Callable[..., Any], serving: Any, request: Any, raw_request: Any = None
) -> Any:
    apply_switches(request, body_of(raw_request))
    return original(serving, request, raw_request)


def _render_loaded_tools(profile: TemplateProfile, original: Callable[[Any], str], tools: Any) -> str:
    """vLLM writes the tools that a search found as one line of JSON each."""
    found = [json.loads(line) for line in original(tools).split("\n") if line]
    return "\n".join(json.dumps(tool, ensure_ascii=False) for tool in _checked_for_prompt(found, profile))


def _checked_for_prompt(tools: list[Any], profile: TemplateProfile) -> list[Any]:
    with refusing_bad_tools():
        return tools_for_prompt(tools, profile)


def take_over_rendering(renderer: Any, chat_template: str | None) -> TemplateProfile:
    """Returns the profile of the server's own template."""
    extend(renderer, GlmRenderer)
    # Where that template is configured moved from the caller to the renderer in 0.36.
    config = getattr(renderer, "chat_template_config", None)
    profile: TemplateProfile = renderer.glm_profile(chat_template or getattr(config, "chat_template", None))
    if profile.is_glm and is_first("patch what precedes rendering"):
        for seam in (seams.CHAT_PARAMS, seams.RESPONSES_PARAMS):
            seam.wrap(_build_chat_params)
        for seam in (seams.MESSAGES, seams.MESSAGES_COUNT, seams.MESSAGES_RENDER):
            seam.wrap(_handle_messages)
        seams.LOADED_TOOLS.wrap(partial(_render_loaded_tools, profile))
    return profile
