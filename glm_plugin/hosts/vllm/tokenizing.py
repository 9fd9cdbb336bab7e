"""The token cache in vLLM's renderer."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from vllm import envs
from vllm.renderers.base import BaseRenderer
from vllm.utils.async_utils import make_async

from glm_plugin.hosts.patching import Seam, extend, is_first
from glm_plugin.hosts.tokenizing import (
    CountedCache,
    cache_scope,
    describe,
    present_scope,
    reason_to_stand_aside,
)


class CachingRenderer(BaseRenderer):
    glm_token_cache: CountedCache

    async def tokenize_prompt_async(self, prompt: Any, params: Any) -> Any:
        """vLLM does not tokenize a prompt that has its ids already, but still checks them."""
        scope = present_scope()
        if scope is not None and _is_plain(prompt, params):
            params.apply_pre_tokenization(self.tokenizer, prompt)  # It refuses a text that is far too long.
            encode = partial(self.tokenizer.encode, add_special_tokens=False)
            in_worker = make_async(self.glm_token_cache.encode, executor=self._executor)
            ids = await in_worker(prompt["prompt"], scope, encode)
            # The error for too many tokens depends on where vLLM's own tokenizing stops.
            if params.max_input_tokens is None or len(ids) <= params.max_input_tokens:
                prompt = {**prompt, "prompt_token_ids": ids}
        return await super().tokenize_prompt_async(prompt, params)


def _is_plain(prompt: Any, params: Any) -> bool:
    """Whether the prompt is a text of which only the ids are wanted, and all of them."""
    return (
        isinstance(prompt.get("prompt"), str)
        and "prompt_token_ids" not in prompt
        and "prompt_embeds" not in prompt
        and params.truncate_prompt_tokens is None
        and not params.return_token_offsets
        and not params.do_lower_case
    )


async def _in_scope(
    handle: Callable[..., Awaitable[Any]], serving: Any, request: Any, *args: Any, **kwargs: Any
) -> Any:
    # The model's name stands for its LoRA adapter, which has a prefix cache of its own.
    with cache_scope(request.model, request.cache_salt):
        return await handle(serving, request, *args, **kwargs)


def cache_tokens(renderer: Any, handlers: Sequence[Seam]) -> str:
    """`handlers` take the requests that generate. Returns the cache's state, for the start-up line."""
    reason = reason_to_stand_aside(
        renderer.tokenizer,
        has_prefix_cache=renderer.config.cache_config.enable_prefix_caching,
        own_fast_path="fastokens" if envs.VLLM_USE_FASTOKENS else None,
    )
    if reason is None and is_first("cache tokens"):
        extend(renderer, CachingRenderer)
        renderer.glm_token_cache = CountedCache(renderer.tokenizer)
        for handler in handlers:
            handler.wrap(_in_scope)
    return describe(reason)
