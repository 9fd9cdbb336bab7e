"""What changes in an API server once it is known to use a GLM parser."""

from collections.abc import Mapping
from typing import Any

from vllm.parser.abstract_parser import Parser

from glm_plugin.hosts.patching import extend, is_first
from glm_plugin.hosts.policy import GrammarPolicy, announce, backend_name
from glm_plugin.hosts.unfinished import convert_without_unfinished_calls
from glm_plugin.hosts.vllm import responses, seams
from glm_plugin.hosts.vllm.constraint import GlmOnlineRenderer, validate_unless_own
from glm_plugin.hosts.vllm.rendering import take_over_rendering
from glm_plugin.hosts.vllm.tokenizing import cache_tokens
from glm_plugin.hosts.vllm.tool_parser import GlmToolParser


def activate(online: Any, options: Mapping[str, Any]) -> None:
    """`online` is vLLM's `OnlineRenderer`, and `options` are the arguments that it was given."""
    profile = take_over_rendering(online.renderer, options.get("chat_template"))
    grammar = "off"
    if online.parser.tool_parser_cls is GlmToolParser:
        extend(online, GlmOnlineRenderer)
        online.glm_policy = _policy(online)
        grammar = online.glm_policy.describe()
        if is_first("patch serving"):
            _patch_serving()
    token_cache = cache_tokens(online.renderer, (seams.CHAT, seams.RESPONSES, seams.MESSAGES))
    announce(
        seams.HOST.logger,
        profile,
        options.get("tool_parser"),
        options.get("reasoning_parser"),
        grammar,
        token_cache,
    )


def _policy(online: Any) -> GrammarPolicy:
    backend = online.renderer.config.structured_outputs_config.backend
    level = online.parser.tool_strict_level
    # In older releases the level defaults to `auto`, so there it does not show the operator's will.
    is_set = level is not None and (level > 0 or Parser.tool_strict_level is None)
    return GrammarPolicy(backend_name(backend), int(level) if is_set else None)


def _patch_serving() -> None:
    seams.SPLIT_DELTA.wrap(responses.split_delta)
    seams.CHAT_WHOLE.wrap(responses.whole_chat)
    seams.CHAT_STREAM.wrap(responses.streamed_chat)
    for seam in (seams.CHAT_WHOLE, seams.CHAT_STREAM, seams.MESSAGES_STREAM):
        seam.wrap(responses.with_id_noted)
    seams.MESSAGES_WHOLE.wrap(convert_without_unfinished_calls)
    seams.MESSAGES_STOP_REASON.wrap(responses.messages_stop_reason)
    seams.VALIDATE_GRAMMAR.wrap(validate_unless_own)
