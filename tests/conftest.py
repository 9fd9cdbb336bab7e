import pytest
from hypothesis import HealthCheck, settings

from tests.rig.data import HAS_DATA, NO_DATA

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_data: " + NO_DATA)


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not HAS_DATA:
        pytest.skip(NO_DATA)
