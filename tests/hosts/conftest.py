import contextlib

import pytest

from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, NO_PLUGINS, Server, stock_flags

FLAGS = {
    "4.6": ["--tool-call-parser", "glm45"],
    "4.7": ["--tool-call-parser", "glm47", "--enable-metrics" if HOST == "sglang" else "--enable-scale-out"],
    "5.3": ["--tool-call-parser", "auto", "--reasoning-parser", "auto"],
}


def pytest_runtest_setup():
    if not HOST:
        pytest.skip("needs vLLM or sglang, which `python tests/run.py` installs")


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """One server for each generation of GLM, started with as few flags as the plugin allows."""
    with contextlib.ExitStack() as stack:
        captures = tmp_path_factory.mktemp("captures")
        environments = {"4.7": {"GLM_PLUGIN_CAPTURE": str(captures)}}
        started = {
            version: Server(model_folder(template(version)), flags, env=environments.get(version))
            for version, flags in FLAGS.items()
        }
        started["4.7"].captures = captures
        for server in started.values():
            stack.callback(server.stop)
        yield {version: server.__enter__() for version, server in started.items()}


@pytest.fixture(scope="session")
def server(servers):
    return servers["4.7"]


@pytest.fixture(scope="session")
def stock():
    """GLM-4.7 with the host's own parsers."""
    with Server(model_folder(template("4.7")), stock_flags(), env=NO_PLUGINS) as started:
        yield started
