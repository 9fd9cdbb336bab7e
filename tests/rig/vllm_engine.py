"""`vllm serve` with its real engine process and scheduler. Only the worker is scripted.

    RIG_OUTPUT=TEXT python vllm_engine.py MODEL_DIR --port P [any `vllm serve` flags]

The model writes RIG_OUTPUT for every request. Where the engine's mask refuses its next token, it
writes the first token that the mask allows.
"""

import vllm_platform  # noqa: F401

# isort: split
import dataclasses
import os
import sys
import time
from concurrent.futures import Future

import numpy as np
from vllm.entrypoints.cli.main import main as vllm_main
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.executor.abstract import Executor
from vllm.v1.outputs import LogprobsLists, ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes

ANSWERS = {
    "get_kv_cache_layer_configs": {},
    "get_kv_cache_spec": {},
    "get_supported_kv_cache_layouts": ["LBNHC"],
    "get_supported_tasks": ("generate",),
    "compile_or_warm_up_model": CompilationTimes(0, 0),
}


def delivered(result, non_block):
    future = Future()
    future.set_result(result)
    return future if non_block else result


class ScriptedExecutor(Executor):
    def _init_executor(self):
        text = os.environ["RIG_OUTPUT"] + "<|observation|>"
        self.script = cached_tokenizer_from_config(self.model_config).encode(text, add_special_tokens=False)
        self.written = {}

    def check_health(self):
        pass

    def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
        return delivered([ANSWERS.get(method)], non_block)

    def execute_model(self, scheduler_output, non_block=False):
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
        tokens = []
        for request in self.batch:
            step = self.written[request] = self.written.get(request, -1) + 1
            token = self.script[min(step, len(self.script) - 1)]
            if request in masks and not masks[request][token >> 5] >> (token & 31) & 1:
                token = int(np.unpackbits(masks[request].view(np.uint8), bitorder="little").argmax())
            tokens.append([token])
        logprobs = LogprobsLists(np.array(tokens), np.full((len(tokens), 1), -0.5), np.ones(len(tokens), int))
        fields = {field.name for field in dataclasses.fields(ModelRunnerOutput)}
        index = {"req_id_to_index": {request: at for at, request in enumerate(self.batch)}}
        return ModelRunnerOutput(
            req_ids=self.batch,
            sampled_token_ids=tokens,
            logprobs=logprobs,
            **(index if index.keys() <= fields else {}),
        )


if __name__ == "__main__":
    model, *flags = sys.argv[1:]
    flags += ["--distributed-executor-backend", "vllm_engine.ScriptedExecutor"]
    flags += ["--no-async-scheduling", "--no-enable-prefix-caching", "--host", "127.0.0.1"]
    sys.argv = ["vllm", "serve", model, *flags]
    vllm_main()
