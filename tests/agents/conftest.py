import pytest

from tests.agents.isolation import has_only_loopback, missing_requirement
from tests.agents.programs import CLIENTS, PACKAGES
from tests.agents.session import drive, model_outputs
from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, Server

DEFAULT_GLM = "5.3"


def pytest_addoption(parser):
    parser.addoption("--glm", choices=["4.7", "5.3"], default=DEFAULT_GLM, help="the chat template to serve")


@pytest.fixture(scope="session")
def glm(request):
    return request.config.getoption("--glm", DEFAULT_GLM)


@pytest.fixture(scope="session")
def server(glm):
    if reason := missing_requirement():
        pytest.skip(reason)
    if not (HOST and PACKAGES.exists() and has_only_loopback()):
        pytest.skip("needs the clients and their isolation: run `python tests/run.py agents`")
    with Server(model_folder(template(glm)), ["--tool-call-parser", "glm47"]) as started:
        yield started


@pytest.fixture(scope="session", params=CLIENTS)
def session(request, server, tmp_path_factory):
    client = CLIENTS[request.param](tmp_path_factory.mktemp(request.param))
    return drive(client, server, model_outputs(client))
