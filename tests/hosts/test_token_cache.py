"""The token cache in a real server."""

import random
import uuid

import pytest

from tests.hosts.clients import APIS, ask
from tests.hosts.test_responses import counters, only_vllm
from tests.rig.serve import HOST
from tests.samples import WORDS

ODD_WORDS = [*WORDS, "<|user|>", "<|obser", "<think>", "  \n", "\r\n", "\t", "😀"]


def conversation(turns=3):
    """Messages long enough to be kept, which no other test has sent."""
    rng = random.Random(turns)
    texts = [" ".join(rng.choices(ODD_WORDS, k=300)) + "." for _ in range(2 * turns - 1)]
    texts[0] = uuid.uuid4().hex + texts[0]
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def counted(server, action):
    """The hits and misses that `action` causes."""
    before = counters(server)
    action()
    after = counters(server)
    names = (f"glm_plugin_token_cache_{kind}_total" for kind in ("hits", "misses"))
    return [after[name] - before[name] for name in names]


def chat(server, messages, **fields):
    return server.http.post("/v1/chat/completions", json={"model": "glm", "messages": messages, **fields})


def prompt_ids(server, messages, **fields):
    switch = "return_token_ids" if HOST == "vllm" else "return_prompt_token_ids"
    reply = chat(server, messages, **{switch: True}, **fields).raise_for_status().json()
    return reply.get("prompt_token_ids") or reply["choices"][0]["prompt_token_ids"]


def test_the_engine_gets_stocks_ids_as_a_history_grows_and_is_edited(server, stock):
    history = conversation(4)
    edited = [*history[:2], {"role": "user", "content": "Something else. "}, *history[3:]]
    for messages in (history[:3], history[:5], history, history, edited, history[:1]):
        expected = prompt_ids(stock, messages)

        def compare(messages=messages, expected=expected):
            assert prompt_ids(server, messages) == expected

        hits, misses = counted(server, compare)
        assert hits + misses == len(expected) and (hits > 0) == (len(messages) != 3)


@pytest.mark.parametrize("api", APIS)
def test_only_requests_with_one_salt_share_hits(server, api):
    history = conversation()

    def hits(**fields):
        return counted(server, lambda: ask(server, "Hm.</think>Ok", api=api, history=history, **fields))[0]

    assert [hits(cache_salt="a"), hits(cache_salt="b"), hits()] == [0, 0, 0]
    assert min(hits(cache_salt="a"), hits(cache_salt="b"), hits()) > 1000
    if HOST == "sglang" and api != "messages":
        assert hits(extra_key="a") == 0


def test_counting_tokens_leaves_nothing_for_other_clients_to_find(server):
    history = conversation()
    body = {"model": "glm", "messages": history}
    assert counted(
        server, lambda: server.http.post("/v1/messages/count_tokens", json=body).raise_for_status()
    ) == [0, 0]
    assert counted(server, lambda: chat(server, history))[0] == 0


@only_vllm
def test_truncation_and_the_error_for_a_long_prompt_are_stocks(server, stock):
    history = conversation()
    cut = {"truncate_prompt_tokens": 100}
    chat(server, history)
    assert prompt_ids(server, history, **cut) == prompt_ids(stock, history, **cut)
    too_long = [*history, {"role": "user", "content": "a " * 210_000}]
    ours, theirs = (chat(each, too_long) for each in (server, stock))
    assert ours.status_code == 400 and ours.json() == theirs.json()


def test_the_start_up_line_gives_the_caches_size(server):
    assert "token cache 128 MB;" in server.log
