"""Servers started in other ways than the usual one. Each test starts its own."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from glm_plugin import __version__
from tests.hosts.clients import WAYS, BadRequest, ask, openai_client
from tests.hosts.test_requests import key_order, mask_allows
from tests.hosts.test_responses import counters, only_sglang, only_vllm
from tests.rig import serve
from tests.rig.data import HAS_DATA, real_template
from tests.rig.model import (
    flash_folder,
    glm53_folder,
    model_folder,
    put_in_hub_cache,
    stand_in_template,
    template,
)
from tests.rig.random_model import lacks_required_key, random_model, sample
from tests.rig.serve import HOST, NO_PLUGINS, RELEASE, Server, StartError, stock_flags
from tests.samples import PREFERENCES, READ, TOOLS, WRITE, call, obj, strict, tool

GLM47 = ["--tool-call-parser", "glm47"]
AUTO = ["--tool-call-parser", "auto", "--reasoning-parser", "auto"]
ENGINE = [Path(serve.__file__).with_name("vllm_engine.py")]
READ_A = call("read", {"path": "a"})
READ_PARTS = ("Hm.", "", [("read", {"path": "a"})])
OTHER_FAMILY = (
    real_template("qwen3")
    if HAS_DATA
    else "{{ tools | tojson }}{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}"
)


def has_grammar(server, **fields):
    seen = server.seen(ask(server, "Hm.</think>Ok", **{"tools": TOOLS, **fields}).mark)
    return bool(seen["structural_tag"] or seen["ebnf"])


def test_one_line_says_what_is_active(servers):
    [line] = re.findall("glm-plugin .* active.*", servers["5.3"].log)
    assert (
        "thinking always on" in line and "tool parser glm47" in line and line.endswith("order on; grammar on")
    )


def test_auto_reads_a_hub_id_at_its_revision_and_warns_of_damage(tmp_path):
    damaged = stand_in_template("4.6").replace("      </tool_call>", "<tool_call>")
    put_in_hub_cache(tmp_path, "local/glm", OTHER_FAMILY)
    put_in_hub_cache(tmp_path, "local/glm", damaged, revision="glm")
    with Server("local/glm", [*AUTO, "--revision", "glm"], env={"HF_HUB_CACHE": str(tmp_path)}) as server:
        assert (
            ask(server, "\n<think>Hm.</think>\n" + call("read", {"path": "a"}, "\n"), TOOLS).parts
            == READ_PARTS
        )
        assert "tool parser glm45" in server.log and "closes calls with '<tool_call>'" in server.log


def test_auto_reads_the_tokenizer_that_is_passed_in_and_the_switches_turn_things_off():
    flags = [*AUTO, "--tokenizer" if HOST == "vllm" else "--tokenizer-path", model_folder(template("4.7"))]
    switches = {"GLM_PLUGIN_REORDER": "0", "GLM_PLUGIN_DEFAULT_GRAMMAR": "false"}
    with Server(model_folder(OTHER_FAMILY), flags, env=switches) as server:
        reply = ask(server, "Hm.</think>" + READ_A, TOOLS)
        assert reply.parts == READ_PARTS
        assert key_order(server.seen(reply.mark)["prompt"]) == ["prompt", "choices", "tag"]
        assert not has_grammar(server)
        assert has_grammar(server, tools=[strict(READ)]) and has_grammar(server, tool_choice="required")


@pytest.mark.parametrize(
    "flags",
    # With GLM's vocabulary beside this template, sglang's `auto` falls back to its GLM parser.
    [stock_flags("hermes", "qwen3"), pytest.param(AUTO, marks=only_sglang)],
    ids=["its own parser", "auto"],
)
def test_another_model_is_served_byte_for_byte_as_without_the_plugin(flags):
    output = '<think>Hm.</think>Ok<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>'

    def transcript(server):
        server.http.post("/rig/script", json={"id": "same", "text": output})
        request = {
            "model": "glm",
            "messages": [{"role": "user", "content": "[[script:same]]"}],
            "tools": TOOLS,
        }
        bodies = [
            server.http.post("/v1/chat/completions", json={**request, "stream": s}).text
            for s in (False, True)
        ]
        return re.sub(r'"(id|created)":\s*[^,]+', "", "".join(bodies)), server.seen("[[script:same]]")

    plugin, stock = (Server(model_folder(OTHER_FAMILY), flags, env=env) for env in ({}, NO_PLUGINS))
    with plugin, stock:
        response, seen = transcript(plugin)
        assert (response, seen) == transcript(stock)
        assert flags == AUTO or '"name":"read"' in response
        assert key_order(seen["prompt"]) == ["prompt", "choices", "tag"]
        assert not re.search("glm-plugin .* active", plugin.log)


@only_vllm
def test_auto_on_another_model_is_a_clear_error():
    with (
        pytest.raises(StartError, match=r"'auto' selects parsers only for GLM 4\.5"),
        Server(model_folder(OTHER_FAMILY), AUTO),
    ):
        pass


def test_a_missing_seam_stops_the_server(tmp_path):
    module, name = {
        "vllm": ("vllm.entrypoints.openai.responses.serving", "split_delta"),
        "sglang": (
            "sglang.srt.entrypoints.openai.serving_chat",
            "OpenAIServingChat._render_and_encode_chat_template",
        ),
    }[HOST]
    rig = Path(serve.__file__).with_name(f"{HOST}_server.py")
    (tmp_path / "changed_host.py").write_text(
        f"import sys; sys.path.insert(0, {str(rig.parent)!r}); import {rig.stem}, {module}\n"
        f"del {module}.{name}\n{rig.stem}.main()\n"
    )
    server = Server(model_folder(template("4.7")), GLM47, program=[tmp_path / "changed_host.py"])
    with pytest.raises(StartError, match=f"lacks {module}.{name} .* Install {HOST}=="), server:
        pass


def test_a_template_that_is_passed_in_is_served_and_without_xgrammar_only_grammars_are_refused(tmp_path):
    (tmp_path / "glm.jinja").write_text(template("5.3"), encoding="utf-8")
    flags = (
        ["--structured-outputs-config.backend", "guidance"]
        if HOST == "vllm"
        else ["--grammar-backend", "llguidance"]
    )
    flags += ["--chat-template", tmp_path / "glm.jinja"]
    with Server(model_folder(OTHER_FAMILY), [*GLM47, *flags]) as server:
        for api, stream in WAYS:
            assert ask(server, "Hm.</think>" + READ_A, TOOLS, api, stream).parts == READ_PARTS
        assert "not xgrammar" in server.log
        assert not has_grammar(server) and not has_grammar(server, parallel_tool_calls=False)
        for api in ("chat", "responses"):
            for tools, fields in [([strict(READ)], {}), (TOOLS, {"tool_choice": "required"})]:
                with pytest.raises(BadRequest, match="need the xgrammar backend"):
                    ask(server, "", tools, api, **fields)


def test_an_operators_strict_level_wins():
    def start(level, name):
        flags = ["--tool-strict-level", name] if HOST == "vllm" else []
        return Server(
            model_folder(template("4.7")), [*GLM47, *flags], env={"SGLANG_TOOL_STRICT_LEVEL": level}
        )

    lowest, highest = start("0", "auto"), start("2", "parameter")
    with lowest, highest:
        # vLLM 0.32 cannot tell an explicit `auto` from its default.
        assert has_grammar(lowest) == (HOST == "vllm" and RELEASE < (0, 33))
        assert has_grammar(lowest, tools=[strict(READ)])
        limited = [tool("f", obj({"n": {"type": "integer", "maximum": 5}}))]
        assert [mask_allows(highest, "</think>" + call("f", {"n": n}), limited) for n in (5, 6)] == [
            True,
            False,
        ]


def test_each_parser_works_beside_another_familys():
    model, other = model_folder(template("4.7")), "deepseek_r1" if HOST == "vllm" else "deepseek-r1"
    our_tools, our_reasoning = (
        Server(model, stock_flags("glm47", other)),
        Server(model, stock_flags("hermes", "glm47")),
    )
    hermes_call = '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>'
    with our_tools, our_reasoning:
        for stream in (False, True):
            assert ask(our_tools, "Hm.</think>" + READ_A, TOOLS, stream=stream).parts == READ_PARTS
            assert ask(our_reasoning, "Hm.</think>" + hermes_call, TOOLS, stream=stream).parts == READ_PARTS


@only_sglang
@pytest.mark.parametrize(
    ("name", "folder", "flags"),
    [
        pytest.param("glm-5.3", glm53_folder, AUTO, marks=pytest.mark.real_data),
        pytest.param(
            "glm-5.3-flash",
            flash_folder,
            ["--tool-call-parser", "glm", "--disable-radix-cache"],
            marks=pytest.mark.real_data,
        ),
        pytest.param(
            "glm-5.3",
            None,
            [*GLM47, "--chat-template", "glm-5.3"],
            marks=pytest.mark.skipif(HAS_DATA, reason="the real templates select the renderer by themselves"),
        ),
    ],
    ids=["GLM-5.3", "GLM-5.3-Flash", "by name"],
)
def test_the_python_renderer_gets_the_whole_plugin(name, folder, flags):
    model = folder(real_template(name)) if folder else model_folder(template("5.3"))
    with Server(model, flags, program=[ENGINE[0].with_name("sglang_dsa_server.py")]) as server:
        assert re.search(f"Python chat template:? '?{name}(?!-)", server.log)
        for api, stream in WAYS:
            reply = ask(server, "Hm.</think>" + READ_A, TOOLS, api, stream, script={"check_grammar": True})
            assert reply.parts == READ_PARTS and server.mask_allowed(reply.mark)
            assert key_order(server.seen(reply.mark)["prompt"]) == ["prompt", "tag", "choices"]
        assert (
            "Effort: Low" in server.seen(ask(server, "Hm.</think>Ok", reasoning_effort="none").mark)["prompt"]
        )


@only_vllm
def test_a_headless_engine_without_parser_flags_lets_the_model_think_and_then_applies_the_grammar():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        link = [
            "--data-parallel-address",
            "127.0.0.1",
            "--data-parallel-rpc-port",
            str(probe.getsockname()[1]),
        ]
    model, options = (
        model_folder(template("4.7")),
        {"env": {"RIG_OUTPUT": "Hm.</think>" + READ_A}, "program": ENGINE},
    )
    engine = Server(model, ["--headless", *link], **options)
    frontend = Server(
        model, [*GLM47, "--enable-scale-out", "--data-parallel-size-local", "0", *link], **options
    )
    try:
        with frontend:
            client = openai_client(frontend.url)
            request = {"model": "glm", "tool_choice": "required", "max_tokens": 80}
            messages = [{"role": "user", "content": "Go."}]
            reply = (
                client.chat.completions.create(messages=messages, tools=TOOLS, **request).choices[0].message
            )
            assert (reply.reasoning, reply.tool_calls[0].function.arguments) == ("Hm.", '{"path": "a"}')
            # `read` is not offered now, so the mask keeps the model from calling it.
            tools = [{"type": "function", **WRITE["function"]}]
            thought, *rest = client.responses.create(
                model="glm", input="Go.", tools=tools, max_output_tokens=80
            ).output
            assert thought.content[0].text == "Hm." and "read" not in [
                getattr(item, "name", "") for item in rest
            ]
            # A render response asks for the reasoning parser too, of whichever engine it is sent to.
            body = {**request, "messages": messages, "tools": TOOLS}
            rendered = frontend.http.post("/v1/chat/completions/render", json=body).raise_for_status().json()
            assert rendered["reasoning_parser_kwargs"]["chat_template_kwargs"]["glm_plugin_reasoner"]
    finally:
        engine.stop()


@pytest.mark.skipif(HOST != "vllm" or RELEASE < (0, 36), reason="vLLM 0.36 has a render fingerprint")
def test_the_render_fingerprint_differs_from_stocks(server):
    from vllm.renderers.fingerprint import render_fingerprint

    shown = server.http.get("/inference/v1/render_fingerprint").raise_for_status().json()
    manifest, tag = shown["manifest"], shown["render_fingerprint"].split(":")[-1]
    assert render_fingerprint(manifest, tag) == shown["render_fingerprint"]
    assert manifest["flags"].pop("glm_plugin") == {"version": __version__, "reorder": True}
    assert render_fingerprint(manifest, tag) != shown["render_fingerprint"]


@only_vllm
def test_the_real_engine_applies_the_grammar_and_counters_add_up_over_api_servers():
    output = "Hm.</think>" + call("read", {"path": "a"})
    flags = [*AUTO, "--api-server-count", "2"]
    with Server(model_folder(template("4.7")), flags, env={"RIG_OUTPUT": output}, program=ENGINE) as server:

        def message(tools):
            request = {
                "model": "glm",
                "messages": [{"role": "user", "content": "Go."}],
                "tools": tools,
                "max_tokens": 80,
            }
            response = server.http.post("/v1/chat/completions", json=request, headers={"Connection": "close"})
            return response.raise_for_status().json()["choices"][0]["message"]

        with ThreadPoolExecutor(8) as pool:
            messages = list(pool.map(message, [TOOLS] * 40))
        assert {(m["reasoning"], m["tool_calls"][0]["function"]["arguments"]) for m in messages} == {
            ("Hm.", '{"path": "a"}')
        }
        assert counters(server)["glm_plugin_calls_total"] == 40
        # Arguments are joined into fewer events, but every token's logprob still arrives.
        chunks = openai_client(server.url).chat.completions.create(
            model="glm",
            messages=[{"role": "user", "content": "Go."}],
            tools=TOOLS,
            stream=True,
            logprobs=True,
        )
        logprobs = [choice.logprobs for chunk in chunks for choice in chunk.choices if choice.logprobs]
        assert (
            "".join(entry.token for each in logprobs for entry in each.content) == output + "<|observation|>"
        )
        # `read` is not offered now, so the mask keeps the model from calling it.
        assert "read" not in json.dumps(message([WRITE]).get("tool_calls"))


@only_sglang
def test_real_sampling_gives_required_keys_and_counters_add_up_over_workers():
    tools = [WRITE, READ, PREFERENCES]
    with random_model([*AUTO, "--enable-metrics", "--tokenizer-worker-num", "2"]) as server:
        with ThreadPoolExecutor(8) as pool:
            choices = list(pool.map(lambda _: sample(server, tools, logprobs=True), range(24)))
        finished = [choice for choice in choices if choice["finish_reason"] == "tool_calls"]
        assert len(finished) > 8 and not any(lacks_required_key(choice, tools) for choice in finished)
        assert all(choice["logprobs"]["content"] for choice in choices)
        assert counters(server)["glm_plugin_calls_total"] == sum(
            len(c["message"]["tool_calls"] or ()) for c in choices
        )
