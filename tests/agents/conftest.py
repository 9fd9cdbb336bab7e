import pytest

from tests.agents.isolation import has_only_loopback, missing_requirement
from tests.agents.programs import CLIENTS, PACKAGES
from tests.agents.session import drive
from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, Server


def pytest_addoption(parser):
    parser.addoption("--glm", choices=["4.7", "5.3"], default="5.3", help="whose chat template to serve")


@pytest.fixture(scope="session")
def glm(request):
    return request.config.getoption("--glm", "5.3")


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
    return drive(CLIENTS[request.param](tmp_path_factory.mktemp(request.param)), server)
