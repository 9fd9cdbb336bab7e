"""What changes in an HTTP process once it is known to use a GLM parser."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

from glm_plugin.hosts.patching import extend, is_first
from glm_plugin.hosts.policy import GrammarPolicy, announce
from glm_plugin.hosts.sglang import anthropic, seams
from glm_plugin.hosts.sglang.sampling import TagSetter
from glm_plugin.hosts.sglang.serving import GlmChat, GlmResponses
from glm_plugin.hosts.sglang.tokenizing import cache_tokens
from glm_plugin.hosts.sglang.tool_detector import strict_level
from glm_plugin.template.profile import UNKNOWN, TemplateProfile, profile_renderer, profile_template
from glm_plugin.vocabulary import vocabulary_of


def activate(serving: Any) -> None:
    """`serving` is one of sglang's chat or Responses objects."""
    tokenizer = serving.tokenizer_manager.tokenizer
    if tokenizer is None:  # With --skip-tokenizer-init there is no text to parse.
        return
    extend(serving, GlmResponses if hasattr(serving, "_make_request") else GlmChat)
    serving.glm_profile = _profile(serving.template_manager, tokenizer)
    serving.glm_vocabulary = vocabulary_of(tokenizer)
    backend = serving.tokenizer_manager.config_value("grammar_backend")
    serving.glm_policy = GrammarPolicy(str(backend), strict_level())
    if is_first("patch serving"):
        covers_reasoning = serving.reasoning_parser in (*seams.REASONING_PARSER_NAMES, None)
        _patch_serving(TagSetter(serving.glm_policy, serving.glm_vocabulary, covers_reasoning))
    grammar = serving.glm_policy.describe() if serving.tool_call_parser in seams.TOOL_PARSER_NAMES else "off"
    token_cache = cache_tokens(serving, seams.CONVERT_REQUEST, seams.MAKE_REQUEST, seams.ENCODE)
    announce(
        seams.HOST.logger,
        serving.glm_profile,
        serving.tool_call_parser,
        serving.reasoning_parser,
        grammar,
        token_cache,
    )


def _profile(templates: Any, tokenizer: Any) -> TemplateProfile:
    if templates.chat_template_name is not None:  # One of sglang's own conversation formats.
        return UNKNOWN
    if templates.python_chat_template is not None:
        return profile_renderer(
            lambda messages, **options: tokenizer.apply_chat_template(messages, tokenize=False, **options)
        )
    return profile_template(tokenizer.chat_template) if isinstance(tokenizer.chat_template, str) else UNKNOWN


def _patch_serving(tag_setter: TagSetter) -> None:
    seams.CHAT_SAMPLING.wrap(tag_setter.to_sampling_params)
    seams.RESPONSES_SAMPLING.wrap(tag_setter.to_sampling_params)
    seams.MESSAGES.wrap(anthropic.handle)
    seams.MESSAGES_COUNT.wrap(anthropic.handle)
    seams.MESSAGES_REQUEST.wrap(anthropic.convert_request)
    seams.MESSAGES_WHOLE.wrap(anthropic.convert_response)
    seams.MESSAGES_STREAM.wrap(anthropic.stream)
    seams.HISTORY_CHECK.wrap(lambda *_: None)
    if not seams.METASCHEMA.problem():
        setattr(
            import_module(seams.METASCHEMA.module),
            seams.METASCHEMA.path,
            SimpleNamespace(check_schema=lambda _: None),
        )
