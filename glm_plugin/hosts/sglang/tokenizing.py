"""The token cache in sglang's chat and Responses serving."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from glm_plugin.hosts.patching import Seam, is_first
from glm_plugin.hosts.tokenizing import (
    CountedCache,
    cache_scope,
    describe,
    present_scope,
    reason_to_stand_aside,
)


def _scope_of(request: Any) -> AbstractContextManager[None]:
    # A LoRA adapter has a prefix cache of its own. It is named by a field, or as part of the model.
    adapter = request.model, getattr(request, "lora_path", None)
    return cache_scope(adapter, request.cache_salt, request.extra_key)


def _convert_chat(convert: Callable[..., Any], serving: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
    with _scope_of(request):
        return convert(serving, request, *args, **kwargs)


async def _convert_responses(
    convert: Callable[..., Awaitable[Any]], serving: Any, request: Any, *args: Any, **kwargs: Any
) -> Any:
    with _scope_of(request):
        return await convert(serving, request, *args, **kwargs)


def _encode(
    cache: CountedCache,
    encode: Callable[..., list[int]],
    tokenizer: Any,
    text: Any,
    encode_kwargs: Any = None,
) -> list[int]:
    """sglang's own function still encodes the new text, on several cores if there is much of it."""
    scope, host_encode = present_scope(), partial(encode, tokenizer, encode_kwargs=encode_kwargs)
    if scope is None or not isinstance(text, str) or set(encode_kwargs or ()) - {"add_special_tokens"}:
        return host_encode(text)
    return cache.encode(text, scope, host_encode)


def cache_tokens(serving: Any, chat: Seam, responses: Seam, encoder: Seam) -> str:
    """The first two seams make the engine's request. Returns the cache's state, for the start-up line."""
    manager = serving.tokenizer_manager
    own_fast_path = None
    if manager.config_value("tokenizer_backend") == "fastokens":
        own_fast_path = "fastokens"
    elif serving.template_manager.python_chat_template is not None:
        own_fast_path = "its own cache for this template"
    reason = encoder.problem() or reason_to_stand_aside(
        manager.tokenizer, not manager.config_value("disable_radix_cache"), own_fast_path
    )
    if reason is None and is_first("cache tokens"):
        chat.wrap(_convert_chat)
        responses.wrap(_convert_responses)
        encoder.wrap(partial(_encode, CountedCache(manager.tokenizer)))
    return describe(reason)
