"""The ids of GLM's markers, which differ between versions and so come from the tokenizer."""

import re
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Protocol

from glm_plugin.cache import SizedCache
from glm_plugin.wire import MARKERS, ROLES, STOPS


class Tokenizer(Protocol):
    """The part of a transformers tokenizer that is used here."""

    def encode(self, text: str, /, *, add_special_tokens: bool) -> Sequence[int]: ...

    def decode(self, ids: Any, /, *, skip_special_tokens: bool) -> Any: ...


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        encoded = {text: self.encode(text) for text in (*MARKERS, *ROLES, *STOPS)}
        self.ids = {
            text: ids[0] for text, ids in encoded.items() if len(ids) == 1 and self.decode(ids) == text
        }
        """Only the markers that are single tokens."""
        self.roles = frozenset(self.ids[role] for role in ROLES if role in self.ids)
        self.stops = tuple(self.ids[stop] for stop in STOPS if stop in self.ids)
        self.stops_in_rules = self.stops if _rules_can_name_stops() else ()
        """The stop tokens that a grammar may name."""

    def encode(self, text: str) -> Sequence[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False))


def _rules_can_name_stops() -> bool:
    """xgrammar 0.2.8, which vLLM has before 0.35, never allows a stop token that a rule names."""
    try:
        release = tuple(map(int, re.findall(r"\d+", version("xgrammar"))[:3]))
    except PackageNotFoundError:  # The tag is for a sampler elsewhere.
        return True
    return release > (0, 2, 8)


# An entry keeps its tokenizer alive, so no other object can get the same `id`.
_cache: SizedCache[int, Vocabulary] = SizedCache(8)


def vocabulary_of(tokenizer: Tokenizer) -> Vocabulary:
    return _cache.get(id(tokenizer)) or _cache.put(id(tokenizer), Vocabulary(tokenizer), 1)
