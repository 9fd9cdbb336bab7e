"""What the plugin costs outside requests: at start-up, and at each step of vLLM's engine."""

import time
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from benchmarks.rows import best_seconds, report
from tests.rig.data import HAS_DATA, real_template
from tests.rig.model import tokenizer
from tests.rig.serve import HOST

# What a server imports with or without the plugin.
SERVER_MODULES = {
    "vllm": ["vllm.entrypoints.cli.serve", "vllm.renderers.online_renderer", "vllm.parser", "vllm.reasoning"],
    "sglang": ["sglang.srt.entrypoints.http_server"],
}


def milliseconds(function):
    started = time.perf_counter()
    function()
    return (time.perf_counter() - started) * 1e3


def engine_step(reasoner, length):
    """The engine asks once about the prompt, and then at each step about the new token."""
    prompt = tokenizer().encode("<|user|>") + [100] * length + tokenizer().encode("<|assistant|><think>")
    assert not reasoner.is_reasoning_end(prompt)
    return (
        best_seconds(lambda: reasoner.is_reasoning_end(prompt), 1000) * 1e6,
        best_seconds(lambda: reasoner.find_reasoning_end([100]), 1000) * 1e6,
    )


def engine_steps():
    from vllm.reasoning import ReasoningParserManager

    reasoner = ReasoningParserManager.get_reasoning_parser("glm45")(tokenizer())
    return [time for length in (1000, 100_000) for time in engine_step(reasoner, length)]


def main():
    for module in SERVER_MODULES[HOST]:
        import_module(module)
    stock = engine_steps() if HOST == "vllm" else []
    group = {"vllm": "vllm.general_plugins", "sglang": "sglang.srt.plugins"}[HOST]
    [entry] = entry_points(group=group, name="glm_plugin")
    report("Start-up of a server with no GLM parser", None, milliseconds(lambda: entry.load()()), "ms")
    if HOST == "sglang":
        from sglang.srt.parser import template_detection

        source = real_template("qwen3") if HAS_DATA else Path(__file__).name
        added = milliseconds(lambda: template_detection.detect_reasoning_pattern(source))
        report("Start-up, finding under `auto` that a template is not GLM", None, added, "ms")
        return
    names = [
        f"Engine, {check}, {length:,} tokens" for length in (1000, 100_000) for check in ("prompt", "step")
    ]
    for name, before, after in zip(names, stock, engine_steps(), strict=True):
        report(name, before, after, "µs")


if __name__ == "__main__":
    main()
