"""The token cache, against a real tokenizer."""

import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from glm_plugin import wire
from glm_plugin.hosts import tokenizing
from glm_plugin.hosts.settings import Settings
from glm_plugin.token_cache import TokenCache, obstacle_in
from tests.rig.model import tokenizer

transformers = pytest.importorskip("transformers", reason="needs transformers for a real tokenizer")
tokenizers = pytest.importorskip("tokenizers")

MEGABYTE = 1024 * 1024
PIECES = [
    *wire.ROLES * 3,
    *wire.MARKERS,
    *["<|", "|>", "<|user", "user|>", "<|assistant|", "<", "</", "[gMASK]", "/nothink"],
    *[" ", "  ", "\n", "\n\n", "\r\n", "\t", "\u00a0", "\u2028", "\x00"],
    *["'s", "12", "3456", "中文", "😀", "e\u0301", "word", " some plain words to fill a message." * 4],
]
HISTORY = "".join(f"<|user|>{f'question {n} ' * 60}<|assistant|>{f'answer {n} ' * 80}" for n in range(4))


def encoded(cache, prompt, scope=()):
    result = cache.encode(prompt, scope, tokenizer().encode)
    assert result.ids == tokenizer().encode(prompt), prompt
    return result


@pytest.mark.parametrize("capacity", [MEGABYTE, 8000])
def test_ids_are_the_tokenizers_own_as_threads_grow_and_edit_their_histories(capacity):
    cache = TokenCache(tokenizer(), capacity)

    def session(seed):
        rng, history, hits = random.Random(seed // 2), [], 0  # Two threads play each session.
        for _ in range(15):
            history += rng.choices(PIECES, k=rng.randrange(150))
            if history and rng.random() < 0.3:
                at = rng.randrange(len(history))
                history[at : at + rng.randrange(3)] = rng.choices(PIECES, k=rng.randrange(3))
            hits += encoded(cache, "".join(history)).hits
        return hits

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(session, range(16))) > 0


def test_a_turn_encodes_only_what_is_new_however_long_the_history():
    cache, lengths = TokenCache(tokenizer(), MEGABYTE), []
    for history in (HISTORY, HISTORY * 10):
        encoded(cache, history + "<|user|>")
        cache.encode(history + "<|user|>New.", (), lambda text: lengths.append(len(text)) or [0])
    assert lengths == [len("<|user|>New.")] * 2


def test_two_scopes_never_share_a_hit():
    cache = TokenCache(tokenizer(), MEGABYTE)
    scopes = [
        (None,),
        ("",),
        ("None",),
        ("a",),
        ("a", "b"),
        ("ab", ""),
        ("a", None),
        (None, "a"),
        ("\ud800",),
    ]
    assert [encoded(cache, HISTORY, scope).hits for scope in scopes] == [0] * len(scopes)
    assert all(encoded(cache, HISTORY, scope).hits for scope in scopes)


def test_a_message_hits_only_after_the_same_text_and_never_after_media():
    cache = TokenCache(tokenizer(), MEGABYTE)
    encoded(cache, HISTORY)
    assert encoded(cache, HISTORY.replace("question 0", "question x", 1)).hits == 0
    assert encoded(cache, HISTORY[HISTORY.index("<|assistant|>") :]).hits == 0
    with_picture = f"{HISTORY}<|user|><|begin_of_image|><|image|><|end_of_image|>{HISTORY}"
    encoded(cache, with_picture)
    assert encoded(cache, with_picture).hits == len(tokenizer().encode(HISTORY))


def test_a_caller_may_edit_the_ids_that_it_gets():
    cache = TokenCache(tokenizer(), MEGABYTE)
    for _ in range(3):
        encoded(cache, HISTORY).ids.clear()


@pytest.mark.parametrize("message", ["x" * 600, "x"], ids=["long messages", "tiny messages"])
def test_200_sessions_taking_turns_stay_within_the_size(message):
    cache, turn = (
        TokenCache(tokenizer(), MEGABYTE // 4),
        f"<|user|>{message}" * (1 + 600 // len(message) // 8),
    )
    turn_ids = tokenizer().encode(turn)
    tracemalloc.start()
    for turns in range(2, 12):
        for session in range(200):
            cache.encode(turn * turns, (session,), lambda text: _ids_of_repeated(text, message, turn_ids))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert MEGABYTE // 16 < kept < MEGABYTE // 4


def _ids_of_repeated(text, message, turn_ids):
    """The tokenizer's answer for a text that repeats one message, without its cost under tracemalloc."""
    return turn_ids[: len(turn_ids) // turn_ids.count(turn_ids[0])] * text.count(f"<|user|>{message}")


def small_tokenizer(change=lambda backend: None, roles=wire.ROLES, **flags):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(tokenizers.models.BPE({char: n for n, char in enumerate(alphabet)}, []))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.add_tokens([tokenizers.AddedToken(role, **{"normalized": False, **flags}) for role in roles])
    change(backend)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend)


def test_the_cache_stands_aside_for_a_tokenizer_that_it_might_not_match():
    adds_an_id = tokenizers.processors.TemplateProcessing(single="a $A", special_tokens=[("a", 64)])
    unfit = [
        object(),
        small_tokenizer(roles=wire.ROLES[1:]),
        *(small_tokenizer(**{flag: True}) for flag in ("lstrip", "rstrip", "single_word", "normalized")),
        small_tokenizer(lambda backend: setattr(backend, "normalizer", tokenizers.normalizers.NFC())),
        small_tokenizer(lambda backend: setattr(backend.model, "dropout", 0.1)),
        small_tokenizer(lambda backend: setattr(backend, "post_processor", adds_an_id)),
        *(small_tokenizer(roles=[*wire.ROLES, other]) for other in ("x<|", "\n<|user|>", "<|user|>x")),
    ]
    assert obstacle_in(tokenizer()) is None and obstacle_in(small_tokenizer()) is None
    assert [n for n, each in enumerate(unfit) if obstacle_in(each) is None] == []


@pytest.mark.parametrize(
    ("size", "has_prefix_cache", "own_fast_path", "state"),
    [
        (5, True, None, "5 MB"),
        (0, True, None, "off (GLM_PLUGIN_TOKEN_CACHE_MB is 0)"),
        (5, False, None, "off (prefix caching is off)"),
        (5, True, "fastokens", "off (the host uses fastokens)"),
    ],
)
def test_the_start_up_line_says_whether_the_cache_is_on(
    monkeypatch, size, has_prefix_cache, own_fast_path, state
):
    monkeypatch.setattr(tokenizing, "settings", lambda: Settings(GLM_PLUGIN_TOKEN_CACHE_MB=size))
    reason = tokenizing.reason_to_stand_aside(tokenizer(), has_prefix_cache, own_fast_path)
    assert tokenizing.describe(reason) == state
