"""Set up what the tests need, and run them.

python tests/run.py                 the core, both hosts, and the corpus on the oldest vLLM, as CI does
python tests/run.py core            lint, types, and the tests of the core and the grammar
python tests/run.py vllm==0.32.0    the host tests against one release, with its own dependencies
python tests/run.py agents          real Codex, Claude Code and opencode against both hosts
python tests/run.py ray             the documented set-up on real Ray Serve LLM
python tests/run.py bounds          the core's tests with the lowest dependencies that are allowed
python tests/run.py demo            a tool call through real vLLM, with a scripted model

Further arguments go to pytest.
"""

import subprocess
import sys

from rig.environments import NEWEST, OLDEST, RAY, prepare, prepare_lowest, run

CORPUS_AND_RIGHT_OUTPUTS = ("tests/hosts/test_corpus.py", "-k", "test_chat or test_right_outputs")


def pytest(python, *arguments):
    run(python, "-m", "pytest", *arguments)


def check_core(pytest_arguments):
    python = prepare()
    run(python, "-m", "ruff", "check", ".")
    run(python, "-m", "ruff", "format", "--check", ".")
    run(python, "-m", "mypy", "--strict", "glm_plugin")
    pytest(python, "tests/core", "tests/grammar", *pytest_arguments)


def main(target="all", *pytest_arguments):
    if target == "demo":
        run(prepare(NEWEST[0]), "-m", "tests.demo")
    elif target.startswith(("vllm==", "sglang==")):
        pytest(prepare(target), "tests/grammar", "tests/hosts", *pytest_arguments)
    elif target == "agents":
        for release in NEWEST:
            run(prepare(release), "-m", "tests.agents", *pytest_arguments)
    elif target == "ray":
        pytest(prepare(RAY), "tests/hosts/test_examples.py", "-k", "ray", *pytest_arguments)
    elif target == "bounds":
        pytest(prepare_lowest(), "tests/core", *pytest_arguments)
    elif target == "core":
        check_core(pytest_arguments)
    elif target == "all":
        check_core(pytest_arguments)
        for release in NEWEST:
            pytest(prepare(release), "tests/hosts", *pytest_arguments)
        pytest(prepare(OLDEST), *CORPUS_AND_RIGHT_OUTPUTS, *pytest_arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
