"""Parser CPU per token, through the calls that the host's serving layer makes, set-up included.

Stock and plugin runs alternate in forked processes, and each keeps its best time.
"""

import gc
import multiprocessing
import random
from functools import partial
from statistics import geometric_mean

from benchmarks.rows import best_seconds, report, seed
from benchmarks.workloads import MAIN, TOOLS, merge, on_the_wire, workloads
from tests.rig.model import model_folder, template, tokenizer
from tests.rig.serve import HOST

REQUEST = {"model": "glm", "messages": [{"role": "user", "content": "Go on."}], "tools": TOOLS}
ROUNDS = 3


class Vllm:
    def __init__(self):
        from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
        from vllm.parser import ParserManager
        from vllm.plugins import load_general_plugins
        from vllm.tokenizers import get_tokenizer

        self.manager, self.load_plugins = ParserManager, load_general_plugins
        self.tokenizer = get_tokenizer(str(model_folder(template("4.7"))))
        self.request = ChatCompletionRequest(**REQUEST)
        self.prompt = self.tokenizer.encode("[gMASK]<sop><|user|>Go on.<|assistant|><think>")

    def start(self):
        self.parser = self.manager.get_parser(
            "glm47", "glm45", enable_auto_tools=True, tokenizer=self.tokenizer
        )

    def whole(self, text, ids):
        parser = self.parser(self.tokenizer, self.request.tools, chat_template_kwargs={})
        parser.set_prompt_token_ids(self.prompt)
        calls = parser.parse(text, self.request, True, ids)[2]
        return ((index, call.name, call.arguments) for index, call in enumerate(calls or ()))

    def streamed(self, steps):
        parser = self.parser(self.tokenizer, self.request.tools, chat_template_kwargs={})
        calls = []
        for text, ids, last in steps:
            delta = parser.parse_delta(text, ids, self.request, self.prompt, finished=last)
            if delta is not None:
                calls += delta.tool_calls or ()
        return ((call.index, call.function.name, call.function.arguments) for call in calls if call.function)


class Sglang:
    def __init__(self):
        from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
        from sglang.srt.function_call.function_call_parser import FunctionCallParser
        from sglang.srt.parser.reasoning_parser import ReasoningParser
        from sglang.srt.plugins import load_plugins

        self.load_plugins = load_plugins
        self.reasoning_parser, self.tool_parser = ReasoningParser, FunctionCallParser
        self.request = ChatCompletionRequest(**REQUEST)

    def start(self):
        self.tokenizer = tokenizer()

    def parsers(self, stream):
        return (
            self.reasoning_parser(
                "glm45", stream, True, self.request, self.tokenizer, tool_call_parser_active=True
            ),
            self.tool_parser(self.request.tools, "glm47", self.tokenizer),
        )

    def whole(self, text, ids):
        reasoning, tools = self.parsers(stream=False)
        rest = reasoning.parse_non_stream(text)[1]
        calls = tools.parse_non_stream(rest)[1] if tools.has_tool_call(rest) else []
        return ((index, call.name, call.parameters) for index, call in enumerate(calls))

    def streamed(self, steps):
        reasoning, tools = self.parsers(stream=True)
        calls = []
        for text, _, last in steps:
            rest = reasoning.parse_stream_chunk(text)[1] or ""
            if last:
                rest += reasoning.parse_stream_end()[1] or ""
            for _, found in tools.parse_stream_segments(rest, finished=last):
                calls += found
        return ((call.tool_index, call.name, call.parameters) for call in calls)


def decode_steps(ids, tokens_a_step):
    """Split the output as a detokenizer does: a character cut in two waits for its end."""
    steps, waiting = [], []
    for start in range(0, len(ids), tokens_a_step):
        new = ids[start : start + tokens_a_step]
        text = tokenizer().decode(waiting + new)
        is_complete = not text.endswith("\ufffd")
        steps.append((text if is_complete else "", new, start + tokens_a_step >= len(ids)))
        waiting = [] if is_complete else waiting + new
    return steps


def measure(host, jobs, with_plugin, results):
    if with_plugin:
        host.load_plugins()
    host.start()
    gc.disable()
    times, wrong = {}, []
    for label, (run, tokens, expected) in jobs.items():
        if merge(run()) != expected:
            wrong.append(", ".join(label))
        times[label] = best_seconds(run, repeats=max(1, 4000 // tokens), rounds=3) / tokens * 1e6
    results.put((times, wrong))


def main():
    host, jobs = {"vllm": Vllm, "sglang": Sglang}[HOST](), {}
    outputs = workloads(random.Random(seed()))
    for name, output in outputs.items():
        text = on_the_wire(*output)
        ids = tokenizer().encode(text)
        jobs["whole", name] = partial(host.whole, text, ids), len(ids), output[2]
        for mode, size in [("streamed", 1), ("5 tokens a step", 5), ("50 tokens a step", 50)]:
            jobs[mode, name] = partial(host.streamed, decode_steps(ids, size)), len(ids), output[2]

    forks, runs, wrong = multiprocessing.get_context("fork"), ([], []), {}
    for with_plugin in (False, True) * ROUNDS:
        results = forks.SimpleQueue()
        child = forks.Process(target=measure, args=(host, jobs, with_plugin, results))
        child.start()
        child.join()
        if child.exitcode:
            raise SystemExit(child.exitcode)
        times, wrong[with_plugin] = results.get()
        runs[with_plugin].append(times)
    if wrong[True]:
        raise SystemExit(f"wrong results from the plugin: {wrong[True]}")
    report("Wrong results", "; ".join(wrong[False]) or "none", "none")

    def best(mode, names):
        return [geometric_mean(min(run[mode, name] for run in side) for name in names) for side in runs]

    for mode in ("streamed", "whole", "5 tokens a step", "50 tokens a step"):
        report(f"Parser, {mode}, mean of six", *best(mode, MAIN), "µs")
        worst = min(outputs, key=lambda name: best(mode, [name])[0] / best(mode, [name])[1])
        for name in outputs if mode == "streamed" else [worst]:
            report(f"Parser, {mode}, {name}" + " (worst)" * (name == worst), *best(mode, [name]), "µs")


if __name__ == "__main__":
    main()
