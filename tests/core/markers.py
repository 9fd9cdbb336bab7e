"""A vocabulary of nothing but GLM's markers, for tests that read a grammar without running it."""

from glm_plugin import wire
from glm_plugin.vocabulary import Vocabulary


class _Tokenizer:
    def __init__(self, first_id):
        self._texts = dict(enumerate((*wire.CALL_MARKERS, *wire.STOPS, wire.THINK, wire.THINK_END), first_id))

    def encode(self, text, add_special_tokens):
        return [token for token, known in self._texts.items() if known == text]

    def decode(self, ids, skip_special_tokens):
        return "".join(self._texts[token] for token in ids)


def marker_vocabulary(first_id):
    vocabulary = Vocabulary(_Tokenizer(first_id))
    vocabulary.stops_in_rules = vocabulary.stops  # Whichever xgrammar is installed.
    return vocabulary
