"""Starting and stopping this environment's host, with a scripted model named `glm`."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import httpx

HOST = next((name for name in ("vllm", "sglang") if find_spec(name)), None)
RELEASE = tuple(map(int, version(HOST).split(".")[:2])) if HOST else ()
NO_PLUGINS = {"VLLM_PLUGINS": "none", "SGLANG_PLUGINS": "none"}
PATIENCE = 600


def stock_flags(tool_parser="glm47", reasoning_parser="glm45"):
    auto_tool_choice = ["--enable-auto-tool-choice"] if HOST == "vllm" else []
    return [*auto_tool_choice, "--tool-call-parser", tool_parser, "--reasoning-parser", reasoning_parser]


class StartError(RuntimeError):
    """Its text is the server's log."""


class Server:
    """Starts at once, so that several can start together. Entering it waits until it answers."""

    def __init__(self, model, flags, *, env=None, program=None):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        # Past its limits, httpx closes idle connections that other threads have just been given.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, limits=limits)
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        program = program or [Path(__file__).with_name(f"{HOST}_server.py")]
        self.process = subprocess.Popen(
            [sys.executable, *program, model, "--port", str(port), "--served-model-name", "glm", *flags],
            # Without cached bytecode, each of the tests' many servers takes far longer to start.
            env={**os.environ, "HF_HUB_OFFLINE": "1", "PYTHONDONTWRITEBYTECODE": "", **(env or {})},
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def __enter__(self):
        deadline = time.monotonic() + PATIENCE
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                log = self.log
                self.stop()
                raise StartError(log[-6000:])
            time.sleep(0.3)
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.http.close()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def script(self, text, **options):
        """Store an output. The model writes it for a prompt that holds the returned mark."""
        name = uuid.uuid4().hex
        self.http.post("/rig/script", json={"id": name, "text": text, **options}).raise_for_status()
        return f"[[script:{name}]]"

    def seen(self, mark):
        """What the engine received for that prompt."""
        return self.http.get(f"/rig/seen/{mark[9:-2]}").raise_for_status().json()

    def mask_allowed(self, mark):
        """Whether the host's own mask let the script through. It needs `check_grammar=True`."""
        verdict = self.seen(mark)["grammar"]
        return verdict.get("accepted", verdict.get("allowed"))

    def _answers(self):
        try:
            return self.http.get("/health", timeout=10).is_success
        except httpx.TransportError:
            return False
