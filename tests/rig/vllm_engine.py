"""`vllm serve` with its real engine process and scheduler, under either frontend. The worker is scripted.

    [VLLM_USE_RUST_FRONTEND=1] python vllm_engine.py MODEL_DIR --port P [any `vllm serve` flags]

Scripts and records are those of `vllm_server.py`. A record also has `prompt_ids`, and `media` with the
place of each image or video. With RIG_DUMP=FOLDER, each item's `file` there holds its tensors.
With RIG_PRINT_SEEN, each record is also printed after `SEEN `.

With RIG_OUTPUT=TEXT there are no scripts, and the model writes TEXT for every request. That output, and a
script with `check_grammar`, go through the engine's mask: where it refuses the next token, the model
writes the first token that it allows.
"""

import vllm_platform  # noqa: F401

# isort: split
import dataclasses
import json
import os
import re
import sys
import time
import uuid
from concurrent.futures import Future

import numpy as np
import side_door
import torch
from vllm.tokenizers import get_tokenizer
from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import LogprobsLists, ModelRunnerOutput
from vllm.v1.request import Request
from vllm.v1.worker.worker_base import CompilationTimes

MARKER = re.compile(r"\[\[script:([^\]\s]+)\]\]")
EXECUTOR = "vllm_engine.ScriptedExecutor"
# The scripted worker has no cache, and knows nothing of a prompt that is read in several steps.
ENGINE_ARGUMENTS = {
    "async_scheduling": False,
    "enable_prefix_caching": False,
    "max_model_len": 32768,
    "max_num_batched_tokens": 32768,
}
ENGINE_FLAGS = [f"--distributed-executor-backend={EXECUTOR}"] + [
    (f"--no-{name}" if value is False else f"--{name}={value}").replace("_", "-")
    for name, value in ENGINE_ARGUMENTS.items()
]
ANSWERS = {
    "get_kv_cache_layer_configs": {},
    "get_kv_cache_spec": {},
    "get_supported_kv_cache_layouts": ["LBNHC"],
    "get_supported_tasks": ("generate",),
    "compile_or_warm_up_model": CompilationTimes(0, 0),
}


@dataclasses.dataclass
class Run:
    """One sequence being played back."""

    tokens: list
    chunk: int
    record: dict
    written: int = 0


def delivered(result, non_block):
    future = Future()
    future.set_result(result)
    return future if non_block else result


def describe_media(feature):
    place = feature.mm_position
    item = {"modality": feature.modality, "embedded_at": place.extract_embeds_range()}
    if folder := os.environ.get("RIG_DUMP"):
        item["file"] = f"{folder}/{uuid.uuid4().hex}.pt"
        torch.save(
            {key: torch.as_tensor(field.data).clone() for key, field in feature.data.items()}, item["file"]
        )
    return item


class ScriptedExecutor(Executor):
    def _init_executor(self):
        self.tokenizer = get_tokenizer(self.model_config.tokenizer)
        self.runs = {}
        build = Request.from_engine_core_request
        Request.from_engine_core_request = lambda request, *rest: build(self._admit(request), *rest)
        side_door.open_door()

    def _admit(self, request):
        ids, params = list(map(int, request.prompt_token_ids)), request.sampling_params
        prompt = self.tokenizer.decode(ids)
        name = (MARKER.findall(prompt) or [""])[-1]
        script = side_door.scripts.get(name) or {
            "text": os.environ.get("RIG_OUTPUT", ""),
            "check_grammar": True,
        }
        tag = getattr(params.structured_outputs, "structural_tag", None)
        record = side_door.seen[name] = {
            "prompt": prompt,
            "prompt_ids": ids,
            "structural_tag": tag and json.loads(tag),
            "reasoning_ended": request.reasoning_ended,
            "grammar": {"accepted": True} if script.get("check_grammar") else None,
            "media": [describe_media(feature) for feature in request.mm_features or ()],
        }
        if "RIG_PRINT_SEEN" in os.environ:
            print("SEEN", json.dumps(record), flush=True)
        tokens = self.tokenizer.encode(script["text"], add_special_tokens=False)
        if script.get("finish") == "length":
            params.max_tokens = max(len(tokens), 1)
        else:
            called = script["text"].rstrip().endswith("</tool_call>")
            tokens.append(self.tokenizer.convert_tokens_to_ids("<|observation|>" if called else "<|user|>"))
        if not script.get("check_grammar"):
            params.structured_outputs = None
        # A step has one mask, so it can check only one token.
        chunk = 1 if script.get("check_grammar") else script.get("chunk", 1)
        self.runs[request.request_id] = Run(tokens, chunk, record)
        return request

    def check_health(self):
        pass

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        return delivered([ANSWERS.get(method)], non_block)

    def execute_model(self, scheduler_output, non_block=False):
        for request in scheduler_output.finished_req_ids:
            self.runs.pop(request, None)
        self.batch = list(scheduler_output.num_scheduled_tokens)
        return delivered(None if self.batch else self._sample(None), non_block)

    def sample_tokens(self, grammar_output, non_block=False):
        return delivered(self._sample(grammar_output), non_block)

    def _sample(self, grammar):
        time.sleep(0.005)  # Or the steps merge, and hide faults of streaming.
        masks = (
            dict(zip(grammar.structured_output_request_ids, grammar.grammar_bitmask, strict=False))
            if grammar
            else {}
        )
        tokens = [self._next(self.runs[request], masks.get(request)) for request in self.batch]
        firsts = np.array([step[:1] for step in tokens])
        logprobs = LogprobsLists(firsts, np.full((len(tokens), 1), -0.5), np.ones(len(tokens), int))
        fields = {field.name for field in dataclasses.fields(ModelRunnerOutput)}
        index = {"req_id_to_index": {request: at for at, request in enumerate(self.batch)}}
        return ModelRunnerOutput(
            req_ids=self.batch,
            sampled_token_ids=tokens,
            logprobs=logprobs,
            **(index if index.keys() <= fields else {}),
        )

    def _next(self, run, mask):
        new = (
            run.tokens[run.written : run.written + run.chunk]
            or run.tokens[-1:]
            or [self.tokenizer.eos_token_id]
        )
        run.written += run.chunk
        if mask is None or mask[new[0] >> 5] >> (new[0] & 31) & 1:
            return new
        if run.record["grammar"]["accepted"]:
            run.record["grammar"] = {"accepted": False, "token": self.tokenizer.decode(new)}
        return [int(np.unpackbits(mask.view(np.uint8), bitorder="little").argmax())]


def main():
    from vllm.entrypoints.cli.main import main as vllm_main

    model, *flags = sys.argv[1:]
    if "RIG_OUTPUT" not in os.environ:
        side_door.take_port(flags)
    sys.argv = ["vllm", "serve", model, *ENGINE_FLAGS, "--host", "127.0.0.1", *flags]
    vllm_main()


if __name__ == "__main__":
    main()
