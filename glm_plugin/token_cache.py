"""The token ids of conversations' earlier messages, which an agent sends again on every turn.

A tokenizer cuts its text at added tokens before it does anything else, and GLM's roles are added tokens. So
a prompt can be cut before any role, and the ids of the pieces joined are the ids of the whole.

A hit is measurably faster than a miss, so it must happen only where the host's prefix cache would hit too.
Each key is therefore a hash of the request's scope and of all the text up to the end of its piece.
"""

import json
import re
from array import array
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from glm_plugin.cache import SizedCache
from glm_plugin.wire import ROLES

Encode = Callable[[str], list[int]]

_ROLE = re.compile("|".join(map(re.escape, ROLES)))
# The prefix cache tells two pictures apart, but their placeholders in the text are alike.
_MEDIA = re.compile(r"<\|(?:begin_of_(?:image|video|audio)|image|video)\|>")
# A piece costs a key and a look-up, which a few words would not repay.
_SHORTEST_PIECE = 512
_ENTRY_OVERHEAD = 400
_PROBE = ["[gMASK]<sop>", " a\n", "\n\n b <|", "中文 12345 ", "<think>'s\t</think><", ""]


class Encoded(NamedTuple):
    ids: list[int]
    hits: int
    """How many of the ids came from the cache."""


class _Piece(NamedTuple):
    key: bytes
    start: int
    end: int
    next_role: str


class TokenCache:
    """For one tokenizer, which `obstacle_in` has passed. Any thread may use it."""

    def __init__(self, tokenizer: Any, capacity: int) -> None:
        """`capacity` is in bytes."""
        self._role_ids = {role: tokenizer.convert_tokens_to_ids(role) for role in ROLES}
        self._pieces: SizedCache[bytes, array[int]] = SizedCache(capacity)

    def encode(self, prompt: str, scope: Sequence[object], encode: Encode) -> Encoded:
        """The same ids as `encode(prompt)`. `scope` is the salt, and whatever else limits sharing."""
        pieces = _pieces_of(prompt, scope)
        known, found = array("i"), 0
        for piece in pieces:
            if (ids := self._pieces.get(piece.key)) is None:
                break
            known.extend(ids)
            found += 1
        # All the rest is encoded at once, so that a new prompt costs what it did without the cache.
        fresh = encode(prompt[pieces[found - 1].end if found else 0 :])
        self._store(prompt, pieces[found:], fresh)
        if not found:
            return Encoded(fresh, 0)
        joined = known.tolist()
        joined += fresh
        return Encoded(joined, len(known))

    def _store(self, prompt: str, pieces: list[_Piece], ids: list[int]) -> None:
        """`ids` begin with those of the first piece. A piece's ids stop at the role that follows it."""
        start = 0
        for piece in pieces:
            end = start - 1
            for _ in range(prompt.count(piece.next_role, piece.start, piece.end) + 1):
                end = ids.index(self._role_ids[piece.next_role], end + 1)
            packed = array("i", ids[start:end])
            self._pieces.put(piece.key, packed, packed.itemsize * len(packed) + _ENTRY_OVERHEAD)
            start = end


def _pieces_of(prompt: str, scope: Sequence[object]) -> list[_Piece]:
    """The prompt up to its last cut. What follows that, or any media, is never kept."""
    media = _MEDIA.search(prompt)
    limit = media.start() if media else len(prompt)
    chain = sha256(sha256(json.dumps(scope).encode()).digest())
    pieces, start = [], 0
    while role := _ROLE.search(prompt, start + _SHORTEST_PIECE, limit):
        end = role.start()
        chain.update(prompt[start:end].encode(errors="surrogatepass"))
        pieces.append(_Piece(chain.digest(), start, end, role.group()))
        start = end
    return pieces


def obstacle_in(tokenizer: Any) -> str | None:
    """Why the cache might not give exactly the ids of this transformers tokenizer, or None if it will."""
    backend: Any = getattr(tokenizer, "backend_tokenizer", None)
    if type(backend).__module__.partition(".")[0] != "tokenizers":
        return "the tokenizer is not Hugging Face's own"
    if backend.normalizer is not None or getattr(backend.model, "dropout", None):
        return "the tokenizer has a normalizer or dropout"
    if tokenizer.split_special_tokens or tokenizer.num_special_tokens_to_add():
        return "the tokenizer splits or adds special tokens"
    added = {token.content: token for token in backend.get_added_tokens_decoder().values()}
    for role in ROLES:
        token = added.get(role)
        if token is None or token.lstrip or token.rstrip or token.single_word or token.normalized:
            return f"{role} is not a plain added token"
        if any(_may_overlap(other, role) for other in added if other != role):
            return f"another added token overlaps {role}"
    pieces = [_PROBE[0], *(role + text for text in _PROBE for role in ROLES)]
    if tokenizer.encode("".join(pieces)) != [id_ for piece in pieces for id_ in tokenizer.encode(piece)]:
        return "the tokenizer encodes a text and its pieces differently"
    return None


def _may_overlap(token: str, role: str) -> bool:
    """Whether `token` could be matched over the place where a `role` begins."""
    return role in token or any(token.endswith(role[:length]) for length in range(1, len(role)))
