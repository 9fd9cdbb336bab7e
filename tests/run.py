"""Set up what the tests need, and run them.

python tests/run.py                 lint, types, the core's tests, and both hosts' tests
python tests/run.py core            the same without the hosts
python tests/run.py vllm==0.32.0    the host tests against one release, with its own dependencies
python tests/run.py demo            a tool call through real vLLM, with a scripted model

Further arguments go to pytest.
"""

import subprocess
import sys

from rig.environments import NEWEST, prepare, run


def check_core(pytest_arguments):
    python = prepare()
    run(python, "-m", "ruff", "check", ".")
    run(python, "-m", "ruff", "format", "--check", ".")
    run(python, "-m", "mypy", "--strict", "glm_plugin")
    run(python, "-m", "pytest", "tests/core", *pytest_arguments)


def check_host(release, pytest_arguments):
    run(prepare(release), "-m", "pytest", "tests/grammar", "tests/hosts", *pytest_arguments)


def main(target="all", *pytest_arguments):
    if target == "demo":
        run(prepare(NEWEST[0]), "-m", "tests.demo")
    elif target.startswith(("vllm==", "sglang==")):
        check_host(target, pytest_arguments)
    elif target in ("all", "core"):
        check_core(pytest_arguments)
        for release in NEWEST if target == "all" else ():
            check_host(release, pytest_arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
