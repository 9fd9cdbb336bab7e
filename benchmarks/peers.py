"""The plugin's token cache beside the other ways to a quick prompt: fastokens, and vLLM's Rust renderer."""

import random
import statistics
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import sessions, turns
from benchmarks.rows import report, seed
from tests.rig.data import HAS_DATA, NO_DATA
from tests.rig.environments import uv
from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, NO_PLUGINS, Server, stock_flags

FASTOKENS = "fastokens==0.3.5"
# `Server` starts a Python program with the model and the port. This one becomes the Rust program.
EXEC_RENDERER = "import os, sys; os.execv(sys.argv[1], [sys.argv[1], 'render', *sys.argv[2:]])"


def against_fastokens(model, rng, tools):
    """The usual rows, in which stock has fastokens. It is installed apart, so that only stock finds it."""
    with tempfile.TemporaryDirectory() as packages:
        uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", packages, FASTOKENS)
        flags = [*stock_flags(), "--tokenizer-backend", "fastokens"]
        stock = Server(model, flags, env={**NO_PLUGINS, "PYTHONPATH": packages}, program=turns.LEAN_RIG)
        plugin = Server(model, stock_flags(), program=turns.LEAN_RIG)
        with stock, plugin:
            turns.compare((stock, plugin), "4.7, stock with fastokens", sessions.chat, rng, tools)


def against_rust(model, rng, tools):
    """Rust only renders. The plugin's server also runs the request for one token."""
    program = Path(find_spec("vllm").origin).with_name("vllm-rs")
    rust = Server(model, ["--tool-call-parser", "glm47"], program=["-c", EXEC_RENDERER, program])
    plugin = Server(model, stock_flags(), program=turns.LEAN_RIG)
    session = sessions.new_session(rng, tools, turns.SIZES[-1])

    def milliseconds(server, suffix, length):
        path, body = sessions.chat(session, session.turns[:length])
        body |= {"model": "glm", "max_tokens": 1, "stream_options": None}
        started = turns.cpu_seconds_of(server.process)
        server.http.post(path + suffix, json=body).raise_for_status()
        return (turns.cpu_seconds_of(server.process) - started) * 1e3

    lengths = range(len(session.turns) - 7, len(session.turns))
    with rust, plugin:
        times = [(milliseconds(rust, "/render", n), milliseconds(plugin, "", n)) for n in lengths]
    medians = map(statistics.median, zip(*times, strict=True))
    report("A prompt of 100,000 tokens, against `vllm-rs render`", *medians, "ms")


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    rng = random.Random(seed())
    compare = against_rust if HOST == "vllm" else against_fastokens
    compare(model_folder(template("4.7")), rng, sessions.agent_tools(rng))


if __name__ == "__main__":
    main()
