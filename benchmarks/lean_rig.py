"""The scripted server, with its search for a script kept to the end of each prompt.

The rig decodes a prompt to find its script. At 100,000 tokens that would outweigh what is being measured.
"""

import importlib
import sys
from importlib.util import find_spec
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / "tests" / "rig")

TAIL = 64


def make_vllm_lean(server):
    from msgspec.structs import replace

    admit = server.ScriptedCore.add_request_async
    pack = getattr(server.core_client, "_with_packed_prompt", lambda same: same)

    async def admit_tail(core, request):
        server.MsgpackEncoder().encode(pack(request))  # The real client does this in the HTTP process.
        await admit(core, replace(request, prompt_token_ids=request.prompt_token_ids[-TAIL:]))

    server.ScriptedCore.add_request_async = admit_tail


def run_lean_scheduler(*arguments):
    """sglang's scheduler has a process of its own, where decoding would add only to the wall time."""
    server = importlib.import_module("sglang_server")
    run = server.ScriptedScheduler.run

    def run_on_tails(scheduler):
        decode = scheduler.tokenizer.decode
        scheduler.tokenizer.decode = lambda ids, **options: decode(ids[-TAIL:], **options)
        run(scheduler)

    server.ScriptedScheduler.run = run_on_tails
    server.run_scheduler(*arguments)


def main():
    if find_spec("vllm"):
        server = importlib.import_module("vllm_server")
        make_vllm_lean(server)
    else:
        server = importlib.import_module("sglang_dsa_server").sglang_server
        server.run_scheduler = run_lean_scheduler
    server.main()


if __name__ == "__main__":
    main()
