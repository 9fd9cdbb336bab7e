"""Where a server's mask would have refused an output, found without the model's tokenizer.

The grammar matches markers as tokens and everything else as bytes. So one token for each byte and
each marker gives the verdict that the real vocabulary gives.
"""

import re
from typing import Any, NamedTuple

from glm_plugin.turn import Turn
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import MARKERS, OBSERVATION, ROLES, STOPS

_BYTES = 256
_WHOLE_TOKENS = list(dict.fromkeys((*MARKERS, *ROLES, *STOPS)))
_IDS = {text: token for token, text in enumerate(_WHOLE_TOKENS, _BYTES)}
_SPELLINGS = [bytes([byte]) for byte in range(_BYTES)] + [text.encode() for text in _WHOLE_TOKENS]
# A stop token would have ended the output, so inside it the model has spelled one in pieces.
_PIECE = re.compile(
    "|".join([*(re.escape(text) for text in _WHOLE_TOKENS if text not in STOPS), "."]), re.DOTALL
)
_CONTEXT = 60


class Refusal(NamedTuple):
    offset: int
    """In characters, from the start of the output."""
    after: str
    refused: str | None
    """The marker or character at that place. None for the end of the turn."""


def _tokens(piece: str) -> list[int]:
    return [_IDS[piece]] if piece in _IDS else list(piece.encode(errors="replace"))


class _ByteTokenizer:
    def encode(self, text: str, /, *, add_special_tokens: bool) -> list[int]:
        return _tokens(text)

    def decode(self, ids: Any, /, *, skip_special_tokens: bool) -> str:
        return b"".join(_SPELLINGS[token] for token in ids).decode()


_VOCABULARY = Vocabulary(_ByteTokenizer())


def first_refusal(turn: Turn, output: str, is_cut: bool) -> Refusal | None:
    """Needs xgrammar. Raises `SchemaError` where a server would have answered with a 400."""
    import xgrammar

    tokens = xgrammar.TokenizerInfo(_SPELLINGS, stop_token_ids=list(_VOCABULARY.stops))
    tag = turn.tag(_VOCABULARY).as_json()
    matcher = xgrammar.GrammarMatcher(xgrammar.GrammarCompiler(tokens).compile_structural_tag(tag))
    for piece in _PIECE.finditer(output):
        if not all(map(matcher.accept_token, _tokens(piece[0]))):
            return _refusal(output, piece.start(), piece[0])
    if not is_cut and not matcher.accept_token(_IDS[OBSERVATION]):
        return _refusal(output, len(output), None)
    return None


def _refusal(output: str, offset: int, refused: str | None) -> Refusal:
    return Refusal(offset=offset, after=output[max(0, offset - _CONTEXT) : offset], refused=refused)
