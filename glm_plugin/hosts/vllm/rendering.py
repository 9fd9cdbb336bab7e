"""Required-first tools and a known effort, on their way into the template."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.renderers.base import BaseRenderer

from glm_plugin.hosts.patching import extend, is_first
from glm_plugin.hosts.policy import options_for_prompt, tools_for_prompt
from glm_plugin.hosts.vllm import seams
from glm_plugin.schema.limits import SchemaError
from glm_plugin.template.controls import is_disabled
from glm_plugin.template.profile import UNKNOWN, TemplateProfile, profile_template


class GlmRenderer(BaseRenderer):
    """Chat, Responses, Messages, token counting and the render endpoints all pass through here."""

    def render_messages(self, messages: Any, params: Any) -> Any:
        return super().render_messages(messages, self._for_glm(params))

    async def render_messages_async(self, messages: Any, params: Any) -> Any:
        return await super().render_messages_async(messages, self._for_glm(params))

    def glm_profile(self, chat_template: str | None) -> TemplateProfile:
        if self.tokenizer is None:
            return UNKNOWN
        source = seams.TEMPLATE.resolve()(
            self.tokenizer, chat_template, tools=[], model_config=self.model_config
        )
        return profile_template(source) if source else UNKNOWN

    def _for_glm(self, params: Any) -> Any:
        profile = self.glm_profile(params.chat_template)
        options = options_for_prompt(params.chat_template_kwargs, profile)
        if options.get("tools"):
            try:
                options["tools"] = tools_for_prompt(options["tools"], profile)
            except SchemaError as error:
                raise VLLMValidationError(str(error), parameter="tools") from None
        return replace(params, chat_template_kwargs=options)


def _build_chat_params(original: Callable[..., Any], request: Any, *args: Any, **kwargs: Any) -> Any:
    params = original(request, *args, **kwargs)
    if not is_disabled((request.model_extra or {}).get("thinking")):
        return params
    return replace(params, chat_template_kwargs={**params.chat_template_kwargs, "enable_thinking": False})


def take_over_rendering(renderer: Any, chat_template: str | None) -> TemplateProfile:
    """Returns the profile of the server's own template."""
    extend(renderer, GlmRenderer)
    # Where that template is configured moved from the caller to the renderer in 0.36.
    config = getattr(renderer, "chat_template_config", None)
    profile: TemplateProfile = renderer.glm_profile(chat_template or getattr(config, "chat_template", None))
    if profile.is_glm and is_first("read the thinking field"):
        seams.CHAT_PARAMS.wrap(_build_chat_params)
    return profile
