"""Install the clients, and drive each through a session on this environment's host.

    python -m tests.agents [--glm 4.7] [pytest's arguments]

Only the installation has a network. The tests, the server and the clients share a namespace without one.
"""

import subprocess
import sys
import tempfile

from tests.agents.isolation import bare_environment, isolated, missing_requirement
from tests.agents.programs import install
from tests.rig.data import DATA
from tests.rig.environments import PROJECT


def main(pytest_arguments):
    command = [sys.executable, "-m", "pytest", "tests/agents", *pytest_arguments]
    # With something missing, pytest still runs, and gives that as its reason to skip each test.
    if not missing_requirement():
        install()
        command = isolated(*command)
    with tempfile.TemporaryDirectory(prefix="glm-agents-") as home:
        paths = {"PYTHONPATH": str(PROJECT), "GLM_PLUGIN_TEST_DATA": str(DATA)}
        return subprocess.run(command, cwd=PROJECT, env={**bare_environment(home), **paths}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
