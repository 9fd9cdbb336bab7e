from importlib.util import find_spec

import pytest


class _SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip("needs xgrammar, which is in the dependency group `grammar` and beside each host")


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("xgrammar") else _SkippedModule.from_parent(parent, path=module_path)
