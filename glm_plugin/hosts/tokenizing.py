"""What both adapters need in order to use the token cache: when it is on, whose it is, and its counters."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from glm_plugin.hosts.settings import settings
from glm_plugin.token_cache import Encode, TokenCache, obstacle_in

_MEGABYTE = 1024 * 1024

# Neither host hands its tokenizer the request, so the scope travels in the request's own context.
_scope: ContextVar[tuple[object, ...] | None] = ContextVar("glm_plugin_cache_scope", default=None)


@contextmanager
def cache_scope(*scope: object) -> Iterator[None]:
    """Let prompts use the cache, sharing it only with requests of an equal scope.

    Only requests that generate get a scope. Those that count tokens carry no salt, so a salted client's
    conversation would be kept where every other client could test for it.
    """
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def present_scope() -> tuple[object, ...] | None:
    return _scope.get()


class CountedCache:
    """One for each HTTP process."""

    def __init__(self, tokenizer: Any) -> None:
        # Imported late for the reason that `Metrics` gives.
        from prometheus_client import Counter

        self._cache = TokenCache(tokenizer, settings().token_cache_mb * _MEGABYTE)
        self._hits = Counter("glm_plugin_token_cache_hits", "Prompt tokens taken from the token cache.")
        self._misses = Counter("glm_plugin_token_cache_misses", "Prompt tokens that the token cache lacked.")

    def encode(self, prompt: str, scope: tuple[object, ...], encode: Encode) -> list[int]:
        ids, hits = self._cache.encode(prompt, scope, encode)
        self._hits.inc(hits)
        self._misses.inc(len(ids) - hits)
        return ids


def reason_to_stand_aside(tokenizer: Any, has_prefix_cache: bool, own_fast_path: str | None) -> str | None:
    if not settings().token_cache_mb:
        return "GLM_PLUGIN_TOKEN_CACHE_MB is 0"
    if not has_prefix_cache:
        return "prefix caching is off"
    return f"the host uses {own_fast_path}" if own_fast_path else obstacle_in(tokenizer)


def describe(reason_to_stand_aside: str | None) -> str:
    """For the start-up line."""
    return f"off ({reason_to_stand_aside})" if reason_to_stand_aside else f"{settings().token_cache_mb} MB"
