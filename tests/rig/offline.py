"""A program for a host's offline interface, run as it stands with a scripted model.

    RIG_OUTPUT=TEXT python offline.py PROGRAM.py
    RIG_OUTPUT=TEXT python offline.py vllm run-batch FLAGS...

It prints what the engine received after `SEEN `. On sglang, the prompt must hold `[[script:offline]]`.
"""

import json
import os
import runpy
import sys
import tempfile
from functools import partialmethod
from importlib.util import find_spec


def run_on_vllm(program, *arguments):
    import vllm_engine

    os.environ["RIG_PRINT_SEEN"] = "1"
    if program == "vllm":
        from vllm.entrypoints.cli.main import main

        sys.argv = [program, *arguments, *vllm_engine.ENGINE_FLAGS]
        main()
        return
    from vllm import LLM

    rig = {**vllm_engine.ENGINE_ARGUMENTS, "distributed_executor_backend": vllm_engine.EXECUTOR}
    LLM.__init__ = partialmethod(LLM.__init__, **rig)
    runpy.run_path(program, run_name="__main__")


def run_on_sglang(program):
    import sglang_server
    from sglang.srt.entrypoints.engine import Engine

    Engine.run_scheduler_process_func = staticmethod(sglang_server.run_scheduler)
    Engine.__init__ = partialmethod(Engine.__init__, device="cpu")
    with tempfile.TemporaryDirectory() as os.environ[sglang_server.STORE]:
        sglang_server.save("script", "offline", {"text": os.environ["RIG_OUTPUT"], "check_grammar": True})
        runpy.run_path(program, run_name="__main__")
        print("SEEN", json.dumps(sglang_server.load("seen", "offline")), flush=True)


if __name__ == "__main__":
    (run_on_vllm if find_spec("vllm") else run_on_sglang)(*sys.argv[1:])
