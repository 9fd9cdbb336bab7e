"""sglang's real server with a scripted model in place of the scheduler. No GPU, no weights.

    python sglang_server.py MODEL_DIR --port P [any sglang flags]

Real: plugin loading, the CLI, parser auto-detection, templates, the HTTP app, the tokenizer
manager, the detokenizer process, and the scheduler's own stop checks and output batching.
Scripted: which tokens "the model" emits. GET /health answers 200 when it is ready.

POST /rig/script
    id             a request whose prompt holds [[script:ID]] gets this output (last mark wins)
    text           what to emit; or token_ids, to spell a marker in ordinary tokens
    chunk          tokens per engine step (default 1)
    finish         "stop" (default) appends <|observation|> after a tool call, else <|user|>;
                   "length" ends as if the token budget ran out after the last token
    check_grammar  true: compile the request's constraint with sglang's own backend (a failure
                   is the usual 400) and report whether its masks allow the script. The script
                   is emitted either way.
GET /rig/seen/ID
    what the engine last received for that id: prompt, structural_tag, json_schema, ebnf, regex,
    require_reasoning, sampling, and grammar ({"allowed", "at", "token"} with check_grammar).

A prompt without a known mark gets "ok". Logprobs are not supported. /v1/responses checks the
model name: send MODEL_DIR, or pass --served-model-name. Start-up takes 30 to 60 seconds and may log
a harmless freeze_gc traceback.
"""

import asyncio
import hashlib
import json
import os
import re
import sys
import tempfile
import time
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

MARK = re.compile(r"\[\[script:([^\]]+)\]\]")
STORE = "SGLANG_RIG_STORE"  # a folder shared by the HTTP and scheduler processes
CONSTRAINTS = ("json_schema", "regex", "ebnf", "structural_tag")  # in sglang's precedence


def _file(kind, script_id):
    return Path(os.environ[STORE], f"{kind}-{hashlib.sha1(script_id.encode()).hexdigest()}")


def save(kind, script_id, value):
    draft = _file(f"draft{os.getpid()}", script_id)
    draft.write_text(json.dumps(value, default=lambda v: sorted(v) if isinstance(v, set) else str(v)))
    draft.replace(_file(kind, script_id))


def load(kind, script_id):
    path = _file(kind, script_id)
    return json.loads(path.read_text()) if path.exists() else None


class ScriptedScheduler:
    """Speaks the scheduler's side of the sockets, using sglang's Req and output streamer."""

    def __init__(self, server_args, port_args):
        from sglang.srt.configs.model_config import ModelConfig
        from sglang.srt.managers.scheduler import Scheduler
        from sglang.srt.managers.scheduler_components.ipc_channels import SchedulerIpcChannels
        from sglang.srt.managers.scheduler_components.output_streamer import SchedulerOutputStreamer
        from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

        self.server_args, self.skip_tokenizer_init = server_args, False
        self.model_config = ModelConfig.from_server_args(server_args)
        Scheduler.init_tokenizer(self)  # also asks the reasoning parser for its end-of-thinking ids
        self.ipc = SchedulerIpcChannels.create(
            port_args=port_args,
            is_rank_zero=True,
            skip_tokenizer_init=False,
            metrics_enabled=False,
            enable_scripted_runtime=False,
        )
        self.streamer = SchedulerOutputStreamer(
            send_to_detokenizer=self.ipc.send_to_detokenizer,
            tree_cache=SimpleNamespace(),
            server_args=server_args,
            is_generation=True,
            spec_algorithm=SpeculativeAlgorithm.NONE,
            skip_tokenizer_init=False,
            enable_hicache_storage=lambda: False,
        )
        self.backend = None
        self.running = []  # (request, its tokens, tokens per step)

    def run(self):
        from sglang.srt.managers import io_struct as io

        socket = self.ipc.recv_from_tokenizer
        while True:
            while socket.poll(0 if self.running else None):
                message = io.sock_recv(socket)
                if isinstance(message, io.TokenizedGenerateReqInput):
                    self.admit(message)
                elif isinstance(message, io.BatchTokenizedGenerateReqInput):
                    for item in message.batch:
                        self.admit(item)
                elif isinstance(message, io.AbortReq):
                    for req, _, _ in self.running:
                        if message.matches(req.rid):
                            req.set_finish_with_abort("Aborted by AbortReq.")
                elif type(message).__name__ == "ShutdownReq":
                    return
            self.step()

    def admit(self, message):
        from sglang.srt.managers.req import Req

        params, config = message.sampling_params, self.model_config
        req = Req(
            message.rid,
            message.input_text,
            message.input_ids,
            params,
            stream=message.stream,
            require_reasoning=message.require_reasoning,
            eos_token_ids=config.hf_eos_token_id,
            vocab_size=config.vocab_size,
            http_worker_ipc=message.http_worker_ipc,
        )
        req.tokenizer = self.tokenizer
        prompt = self.tokenizer.decode(list(message.input_ids), skip_special_tokens=False)
        marks = MARK.findall(prompt)
        script = (load("script", marks[-1]) if marks else None) or {"text": "ok"}
        tokens = self.tokens_of(script)
        fields = getattr(params, "__struct_fields__", None) or vars(params)
        sampling = {name: getattr(params, name) for name in fields}
        seen = {name: sampling.pop(name) for name in CONSTRAINTS}
        verdict = self.check_grammar(req, tokens) if script.get("check_grammar") else None
        if marks and params.max_new_tokens != 0:  # n > 1 first sends a prefill-only request
            seen.update(prompt=prompt, sampling=sampling, grammar=verdict)
            save("seen", marks[-1], {**seen, "require_reasoning": message.require_reasoning})
        budget = len(tokens) if params.max_new_tokens is None else params.max_new_tokens
        req.sampling_params.max_new_tokens = min(budget, len(tokens))
        self.running.append((req, tokens, max(1, script.get("chunk") or 1)))

    def tokens_of(self, script):
        tokens = script.get("token_ids")
        if tokens is None:
            tokens = self.tokenizer.encode(script["text"], add_special_tokens=False)
        if script.get("finish") == "length":
            return tokens
        called = self.tokenizer.decode(tokens).rstrip().endswith("</tool_call>")
        return [*tokens, self.tokenizer.convert_tokens_to_ids("<|observation|>" if called else "<|user|>")]

    def check_grammar(self, req, tokens):
        from sglang.srt.constrained import base_grammar_backend as grammars
        from sglang.srt.sampling.sampling_params import get_request_reasoning_in_grammar

        params, config = req.sampling_params, self.model_config
        kind = next((name for name in CONSTRAINTS if getattr(params, name) is not None), None)
        if kind is None:
            return None
        self.backend = self.backend or grammars.create_grammar_backend(
            self.server_args,
            self.tokenizer,
            config.vocab_size,
            config.hf_eos_token_id,
            think_end_ids=config.think_end_ids,
        )
        names = {
            "json_schema": "json",
            "ebnf": "full_assistant_ebnf" if params.ebnf_full_assistant else "ebnf",
        }
        key = (names.get(kind, kind), getattr(params, kind))
        grammar, _ = self.backend.get_cached_or_future_value(key, req.require_reasoning)
        if isinstance(grammar, Future):
            error = grammar.exception()
            grammar = grammars.InvalidGrammarObject(str(error)) if error else grammar.result()
            self.backend.set_cache(key, grammar.copy())
        if isinstance(grammar, grammars.InvalidGrammarObject):
            req.set_finish_with_abort(f"Failed to compile {kind} grammar: {grammar.error_message}")
            return {"allowed": False, "at": None, "token": None}
        if get_request_reasoning_in_grammar(params.custom_params) and hasattr(
            grammar, "set_reasoning_in_grammar"
        ):
            grammar.set_reasoning_in_grammar()  # The scheduler's GrammarManager does the same.
        mask = grammar.allocate_vocab_mask(config.vocab_size, 1, "cpu")
        for at, token in enumerate(tokens):
            if not grammar.is_terminated():
                grammar.fill_vocab_mask(mask.fill_(-1), 0)
            if grammar.is_terminated() or not (int(mask[0, token // 32]) >> (token % 32)) & 1:
                return {"allowed": False, "at": at, "token": self.tokenizer.decode([token])}
            grammar.accept_token(token)
        return {"allowed": True, "at": None, "token": None}

    def step(self):
        config = self.model_config
        for req, tokens, chunk in self.running:
            new = tokens[len(req.output_ids) : len(req.output_ids) + chunk]
            req.output_ids.extend(new)
            if req.require_reasoning and config.think_end_ids:
                req.update_reasoning_tokens(new, config.think_end_ids, config.think_end_lookahead_id)
            req.update_finish_state(len(new))
        self.streamer.stream_output([req for req, _, _ in self.running], return_logprob=False)
        self.running = [entry for entry in self.running if not entry[0].finished()]


def run_scheduler(server_args, port_args, gpu_id, tp_rank, pp_rank, dp_rank, pipe_writer, *_):
    from sglang.srt.plugins import load_plugins
    from sglang.srt.runtime_context import SpawnRanks, publish
    from sglang.srt.utils import configure_logger, kill_itself_when_parent_died

    kill_itself_when_parent_died()
    load_plugins()
    publish(server_args, role="scheduler", ranks=SpawnRanks(world_rank=0, dp_rank=dp_rank, gpu_id=gpu_id))
    configure_logger(server_args, prefix=" scripted")
    scheduler = ScriptedScheduler(server_args, port_args)
    size = scheduler.model_config.context_len
    pipe_writer.send(
        {
            "status": "ready",
            "max_total_num_tokens": size,
            "max_req_len": size - 1,
            "max_req_input_len": size - 6,
            "startup_time": None,
            "hicache_object_layout": None,
        }
    )
    scheduler.run()


def init_tokenizer_manager(server_args, port_args):
    """sglang merges steps when a stream falls behind; wait, so that `chunk` is what parsers see."""
    from sglang.srt.entrypoints import engine

    class Lockstep(engine.TokenizerManager):
        async def _handle_batch_output(self, batch):
            await super()._handle_batch_output(batch)
            states = [state for state in map(self.rid_to_state.get, batch.rids) if state and state.obj.stream]
            give_up = time.monotonic() + 1  # on a client that stopped reading
            while any(len(state.out_list) == 1 for state in states) and time.monotonic() < give_up:
                await asyncio.sleep(0)

    return engine.init_tokenizer_manager(server_args, port_args, Lockstep)


def add_routes(app):
    from fastapi import HTTPException

    @app.post("/rig/script")
    async def put_script(script: dict):
        if "id" not in script or (script.get("text") is None) == (script.get("token_ids") is None):
            raise HTTPException(400, "give an id and one of text, token_ids")
        save("script", str(script["id"]), script)
        return {"id": script["id"]}

    @app.get("/rig/seen/{script_id}")
    async def get_seen(script_id: str):
        seen = load("seen", script_id)
        if seen is None:
            raise HTTPException(404, "no request with this script reached the engine")
        return seen


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    from sglang.srt.plugins import load_plugins
    from sglang.srt.server_args import prepare_server_args
    from sglang.srt.utils import kill_process_tree

    load_plugins()  # the order of `sglang serve`: plugins, arguments, then the HTTP app
    defaults = ["--host", "127.0.0.1", "--device", "cpu", "--skip-server-warmup"]
    server_args = prepare_server_args(["--model-path", sys.argv[1], *defaults, *sys.argv[2:]])
    server_args.resolve_once()
    from sglang.srt.entrypoints import http_server

    add_routes(http_server.app)
    with tempfile.TemporaryDirectory(prefix="sglang-rig-") as os.environ[STORE]:
        try:
            http_server.launch_server(server_args, init_tokenizer_manager, run_scheduler)
        finally:
            kill_process_tree(os.getpid(), include_parent=False)


if __name__ == "__main__":
    main()
