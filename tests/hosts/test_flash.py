"""GLM-5.3-Flash with images and video on vLLM: the Python frontend with the plugin, against Rust."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.hosts.clients import anthropic_client, ask, openai_client
from tests.hosts.test_deployments import ENGINE
from tests.hosts.test_requests import key_order
from tests.rig.data import real_template
from tests.rig.model import CONTROLS, MARKERS, flash_folder
from tests.rig.serve import HOST, PATIENCE, RELEASE, Server, stock_flags
from tests.samples import TOOLS, call, obj, tool

pytestmark = [
    pytest.mark.real_data,
    pytest.mark.skipif(HOST != "vllm" or RELEASE < (0, 36), reason="vLLM 0.36 leaves Flash's media to Rust"),
]
if HOST == "vllm":
    from tests.rig.media import image, text, video

# Each frontend adds fields of its own, which the model does not read.
MODEL_INPUTS = {"pixel_values", "image_grid_thw", "pixel_values_videos", "video_grid_thw"}
# Without ffprobe, Rust falls back on another way to pick frames.
HAS_FFMPEG = shutil.which("ffmpeg") and shutil.which("ffprobe")
IMAGE_MARKUP = "<|begin_of_image|><|image|><|end_of_image|>"
VIDEO_MARKUP = "<|begin_of_video|><|video|><|end_of_video|>"


@pytest.fixture(scope="module")
def frontends():
    """The plugin is installed in both, and the Python one has the README's command."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"RIG_DUMP": folder}
        model = flash_folder(real_template("glm-5.3-flash"))
        python = Server(model, ["--tool-call-parser", "glm47"], env=env, program=ENGINE)
        rust_env = {**env, "VLLM_USE_RUST_FRONTEND": "1"}
        rust = Server(model, stock_flags("glm47", "glm47"), env=rust_env, program=ENGINE)
        try:
            yield python.__enter__(), rust.__enter__()
        finally:
            python.stop()
            rust.stop()


def user(*parts):
    return [{"role": "user", "content": [*parts, text("Look.")]}]


def assistant_calls(ids, arguments="{}", **fields):
    calls = [
        {"id": id_, "type": "function", "function": {"name": "shot", "arguments": arguments}} for id_ in ids
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls, **fields}


def screenshots(called, answered):
    results = [
        {"role": "tool", "tool_call_id": id_, "content": [text(id_), image(224 + 56 * at, 224)]}
        for at, id_ in enumerate(answered)
    ]
    return [*user(), assistant_calls(called), *results]


def typed_everywhere(words):
    # Go's JSON encoder, for one, writes `<` as an escape.
    arguments = json.dumps({"a": words, "b": [words]}).replace("<", "\\u003c")
    return [
        {"role": "system", "content": words},
        *user(text(words)),
        assistant_calls("a", arguments, content=words, reasoning=words),
        {"role": "tool", "tool_call_id": "a", "content": words},
        *user(image(224, 224)),
    ]


CASES = {
    "png": lambda: user(image(640, 480)),
    "png, odd size": lambda: user(image(333, 517)),
    "png, tiny": lambda: user(image(20, 30)),
    "png, past the token budget": lambda: user(image(3300, 2300)),
    "png, alpha": lambda: user(image(224, 224, channels=4)),
    "jpeg": lambda: user(image(1280, 720, "jpeg")),
    "two images": lambda: user(image(224, 224), image(300, 200)),
    "results in order": lambda: screenshots("ab", "ab"),
    "results out of order": lambda: screenshots("abc", "cab"),
    "results out of order, one missing": lambda: screenshots("abc", "ca"),
    "results out of order, one unknown": lambda: screenshots("ab", "bax"),
    "results out of order, one twice": lambda: screenshots("ab", "bab"),
    "results out of order, twice over": lambda: screenshots("ab", "ba") + screenshots("cd", "dc")[1:],
    "an image, then its token as text": lambda: user(image(224, 224), text("What is <|image|>?")),
    "its token as text, then an image": lambda: user(text("<|image|>?"), image(224, 224)),
    "its whole markup as text, then an image": lambda: user(text(IMAGE_MARKUP), image(224, 224)),
    "its markup as text, and no image": lambda: user(text(IMAGE_MARKUP)),
    "its markup as text in every role": lambda: typed_everywhere(f"See {IMAGE_MARKUP}."),
    "every added token as text": lambda: user(text(f"{CONTROLS} {MARKERS}"), image(224, 224)),
    "video, 4 s at 30 fps": lambda: user(video(120, 30)),
    "video, 2.9 s at 24 fps": lambda: user(video(70, 24)),
    "video, 7 s at 1 fps": lambda: user(video(7, 1)),
    "video, 41 s at 29.97 fps": lambda: user(video(1229, 29.97, (64, 48))),
    **{
        f"video, {frames} frames at {fps} fps": lambda clip=(frames, fps, (64, 48)): user(video(*clip))
        for frames, fps in [
            (1, 1),
            (5, 2),
            (9, 2),
            (7, 1.5),
            (13, 3),
            (35, 12),
            (100, 24),
            (145, 60),
            (20, 25),
        ]
    },
    "video, 720p": lambda: user(video(20, 10, (1280, 720))),
    "video, after an image": lambda: user(image(224, 224), video(50, 25)),
    "video, before an image": lambda: user(video(20, 10), image(224, 224)),
    "video, two": lambda: user(video(20, 10), video(30, 10)),
    "video, after its markup as text": lambda: user(text(VIDEO_MARKUP + IMAGE_MARKUP), video(20, 10)),
}


def post(server, messages, **fields):
    server.http.post("/rig/script", json={"id": "same", "text": "Hm.</think>Ok"})
    messages = [{"role": "system", "content": "[[script:same]]"}, *messages]
    return server.http.post("/v1/chat/completions", json={"model": "glm", "messages": messages, **fields})


def received(server, messages, **fields):
    """The ids, where each item's embeddings go, and each item's tensors."""
    import torch

    response = post(server, messages, **fields)
    assert response.is_success, response.text
    seen = server.seen("[[script:same]]")
    files = [Path(item.pop("file")) for item in seen["media"]]
    tensors = [torch.load(file) for file in files]
    for file in files:
        file.unlink()
    return (seen["prompt"], seen["prompt_ids"], seen["media"]), tensors


@pytest.mark.parametrize("case", CASES)
def test_the_engine_receives_what_it_does_from_rust(frontends, case):
    if case.startswith("video") and not HAS_FFMPEG:
        pytest.skip("Rust needs ffmpeg and ffprobe on the PATH for video")
    messages = CASES[case]()
    (prompt, items), (rust_prompt, rust_items) = (received(server, messages) for server in frontends)
    assert prompt == rust_prompt
    for ours, rusts in zip(items, rust_items, strict=True):
        names = MODEL_INPUTS & rusts.keys()
        assert len(names) == 2
        for name in names:
            assert ours[name].shape == rusts[name].shape, name
            gap = (ours[name].float() - rusts[name].float()).abs()
            # The two JPEG decoders round differently.
            assert gap.mean() < 0.01 if case == "jpeg" else gap.max() < 1e-4, name


def test_markup_in_a_tool_definition_is_text_as_it_is_for_rust(frontends):
    tools = [tool("shot", obj({"<|image|>": {"type": "string", "description": IMAGE_MARKUP}}))]
    ours, rusts = (received(server, user(image(224, 224)), tools=tools)[0] for server in frontends)
    assert ours == rusts


def test_a_clip_with_no_frame_to_pick_is_refused_with_the_cause(frontends):
    for server in frontends if HAS_FFMPEG else frontends[:1]:
        response = post(server, user(video(10, 25)))
        assert response.status_code == 400 and "shorter than one sampling interval" in response.text


def test_the_whole_plugin_applies_beside_an_image_in_every_api(frontends):
    server, url = frontends[0], image(224, 224)["image_url"]["url"]
    output = "Hm.</think>" + call("read", {"path": "a"})
    mark = server.script(output, check_grammar=True)
    functions = [each["function"] for each in TOOLS]

    def chat():
        messages = [{"role": "user", "content": [image(224, 224), text(f"<|image|> {mark}")]}]
        reply = openai_client(server.url).chat.completions.create(model="glm", messages=messages, tools=TOOLS)
        return reply.choices[0].message.tool_calls[0].function.name

    def responses():
        parts = [
            {"type": "input_image", "image_url": url, "detail": "auto"},
            {"type": "input_text", "text": mark},
        ]
        tools = [{"type": "function", **function} for function in functions]
        reply = openai_client(server.url).responses.create(
            model="glm", input=[{"role": "user", "content": parts}], tools=tools
        )
        return reply.output[-1].name

    def messages():
        source = {"type": "base64", "media_type": "image/png", "data": url.partition(",")[2]}
        turns = [{"role": "user", "content": [{"type": "image", "source": source}, text(mark)]}]
        tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in functions]
        reply = anthropic_client(server.url).messages.create(
            model="glm", messages=turns, tools=tools, max_tokens=99
        )
        return reply.content[-1].name

    for send in (chat, responses, messages):
        assert send() == "read"
        seen = server.seen(mark)
        assert [item["modality"] for item in seen["media"]] == ["image"]
        assert key_order(seen["prompt"]) == ["prompt", "tag", "choices"]
        assert seen["structural_tag"] and server.mask_allowed(mark)


def test_an_operator_who_chose_rust_keeps_it_and_is_told(frontends):
    python, rust = frontends
    assert "frontend=rust" in rust.log and "frontend=python" in python.log
    assert rust.log.count("bypasses the plugin") == 1 and "glm-plugin:" not in python.log
    assert key_order(rust.seen(ask(rust, "Hm.</think>Ok", TOOLS).mark)["prompt"]) == [
        "prompt",
        "choices",
        "tag",
    ]
    # Rust's grammars cover the reasoning, so the engine never asks the plugin's reasoning parser either.
    for fields in ({"tools": TOOLS}, {"response_format": {"type": "json_object"}}):
        assert rust.seen(ask(rust, "Hm.</think>{}", **fields).mark)["reasoning_ended"] is True


def test_without_a_glm_parser_or_a_seam_the_start_fails_as_stocks_does(tmp_path):
    (tmp_path / "changed_host.py").write_text(
        f"import sys; sys.path.insert(0, {str(ENGINE[0].parent)!r}); import vllm_engine\n"
        "from vllm.multimodal import video; del video.Glm5NextVideoBackend; vllm_engine.main()\n"
    )
    model = flash_folder(real_template("glm-5.3-flash"))
    no_parser = Server(model, [], program=ENGINE)
    no_seam = Server(model, ["--tool-call-parser", "glm47"], program=[tmp_path / "changed_host.py"])
    try:
        for server, advice in [(no_parser, 0), (no_seam, 1)]:
            server.process.wait(PATIENCE)
            assert "preprocessing requires the Rust frontend" in server.log
            assert server.log.count("--language-model-only to keep the plugin") == advice
    finally:
        no_parser.stop()
        no_seam.stop()
