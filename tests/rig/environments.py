"""Virtual environments under `.venvs/`, each with the plugin installed. Needs only Python."""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
ENVIRONMENTS = PROJECT / ".venvs"
NEWEST = ("vllm==0.36.0", "sglang==1.0.1")
OLDEST = "vllm==0.32.0"
# It pins a vLLM of its own, so it needs its own environment.
RAY = "ray[llm]==2.61.0"
# Only a GPU needs these, and most of them cannot be installed without one.
GPU_KERNELS = re.compile(
    "sgl-|sglang-kernel|tml-|flashinfer|humming|nvidia-(cutlass|mathdx)|nvshmem|quack|tilelang|torch_memory"
    "|cuda-toolkit"
)


def run(*command, **options):
    return subprocess.run([str(part) for part in command], check=True, cwd=PROJECT, **options)


def uv(*arguments, **options):
    program = ENVIRONMENTS / "uv" / "bin" / "uv"
    if not program.exists():
        venv.create(program.parents[1], with_pip=True)
        run(program.with_name("pip"), "install", "--quiet", "uv")
    return run(program, "--quiet", *arguments, **options)


def _environment(name):
    """Its Python, and the start of the command that installs into it."""
    python = ENVIRONMENTS / name / "bin" / "python"
    print(f"Preparing {os.path.relpath(python.parents[1])}", flush=True)
    if not python.exists():
        uv("venv", "--python", sys.executable, python.parents[1])
    return python, ("pip", "install", "--python", python)


def prepare_lowest():
    """The Python of an environment with the lower bounds of `pyproject.toml`, and no host."""
    python, install = _environment("lowest")
    uv(*install, "--group", "test")
    uv(*install, "--resolution", "lowest-direct", "--upgrade", "--requirements", PROJECT / "pyproject.toml")
    uv(*install, "--no-deps", "--editable", PROJECT)
    return python


def prepare(release=None):
    """The Python of an environment with `release`, such as `vllm==0.36.0`, or with no host."""
    python, install = _environment(re.sub(r"[][=]+", "-", release or "core"))
    if release is None:
        uv(*install, "--group", "lint", "--group", "grammar")
    elif release.startswith("sglang"):
        uv(*install, "--prerelease=allow", "--no-deps", release)
        listing = "from importlib.metadata import requires; print(*requires('sglang'), sep='\\n')"
        lines = run(python, "-c", listing, capture_output=True, text=True).stdout.splitlines()
        needed = [line for line in lines if "extra ==" not in line and not GPU_KERNELS.match(line)]
        uv(*install, "--prerelease=allow", *needed)
    else:
        uv(*install, release)
    uv(
        *install,
        "--group",
        "test",
        *(("--group", "hosts") if release in NEWEST else ()),
        "--editable",
        PROJECT,
    )
    return python
