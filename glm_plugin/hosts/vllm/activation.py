"""What changes in an API server once it is known to use a GLM parser."""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.parser.abstract_parser import Parser

from glm_plugin.hosts.patching import is_first
from glm_plugin.hosts.policy import GrammarPolicy, announce, backend_name, convert_without_unfinished_calls
from glm_plugin.hosts.vllm import seams
from glm_plugin.hosts.vllm.rendering import take_over_rendering
from glm_plugin.hosts.vllm.tool_parser import GlmToolParser, is_own_tag


def activate(online: Any, options: Mapping[str, Any]) -> None:
    """`online` is vLLM's `OnlineRenderer`, and `options` are the arguments that it was given."""
    profile = take_over_rendering(online.renderer, options.get("chat_template"))
    grammar = "off"
    if online.parser.tool_parser_cls is GlmToolParser:
        backend = online.renderer.config.structured_outputs_config.backend
        level = online.parser.tool_strict_level
        # In older releases the level defaults to `auto`, so there it does not show the operator's will.
        is_set = level is not None and (level > 0 or Parser.tool_strict_level is None)
        GlmToolParser.policy = GrammarPolicy(
            backend_name(backend),
            int(level) if is_set else None,
        )
        grammar = GlmToolParser.policy.describe()
        if is_first("patch serving"):
            _patch_serving()
    announce(seams.HOST.logger, profile, options.get("tool_parser"), options.get("reasoning_parser"), grammar)


def _patch_serving() -> None:
    seams.SPLIT_DELTA.wrap(_split_delta)
    seams.CHAT_WHOLE.wrap(_respond_with_cuts_marked)
    seams.MESSAGES_WHOLE.wrap(convert_without_unfinished_calls)
    seams.MESSAGES_STOP_REASON.wrap(_stop_reason)
    seams.VALIDATE_GRAMMAR.wrap(_validate_grammar)


def _split_delta(original: Callable[[Any], list[Any]], delta: Any) -> list[Any]:
    if not (delta.content and delta.tool_calls and delta.tool_calls[0].id is None):
        return original(delta)
    rest_of_open_call, *new_calls = delta.tool_calls
    rest = DeltaMessage(content=delta.content, tool_calls=new_calls)
    return [DeltaMessage(tool_calls=[rest_of_open_call]), *original(rest)]


async def _respond_with_cuts_marked(
    original: Callable[..., Any],
    serving: Any,
    request: Any,
    result_generator: AsyncIterator[Any],
    *args: Any,
    **kwargs: Any,
) -> Any:
    cut: set[int] = set()

    async def results() -> AsyncIterator[Any]:
        async for result in result_generator:
            cut.update(output.index for output in result.outputs if output.finish_reason == "length")
            yield result

    response = await original(serving, request, results(), *args, **kwargs)
    for choice in getattr(response, "choices", ()):  # An error response has none.
        if choice.index in cut:
            choice.finish_reason = "length"
    return response


def _stop_reason(original: Callable[..., Any], *args: Any, tool_used: bool, tool_complete: bool) -> Any:
    reason, sequence = original(*args, tool_used=tool_used, tool_complete=tool_complete)
    return ("max_tokens" if reason == "tool_use" and tool_used and not tool_complete else reason), sequence


def _validate_grammar(original: Callable[[Any], None], params: Any) -> None:
    if not is_own_tag(getattr(params.structured_outputs, "structural_tag", None)):
        original(params)
