"""The package as users get it, and the README's demonstration."""

import json
import re
import subprocess
import sys

import pytest

from tests import demo
from tests.rig.environments import PROJECT, uv
from tests.rig.model import stand_in_template
from tests.rig.serve import HOST


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_without_moving_a_pin_and_runs_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, PROJECT)
        [requirement] = tmp_path.glob("*.whl")
    elif (PROJECT / ".git").exists():
        requirement = f"git+{PROJECT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    # pip, as an operator would use it, in this host's environment.
    pip = PROJECT / ".venvs" / "uv" / "bin" / "pip"
    plan = subprocess.run(
        [pip, "--python", sys.executable, "install", "--dry-run", "--quiet", "--report", "-", requirement],
        capture_output=True,
        check=True,
    )
    assert {item["metadata"]["name"] for item in json.loads(plan.stdout)["install"]} <= {"glm-plugin"}

    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path / "site", requirement)
    (tmp_path / "t.jinja").write_text(stand_in_template("4.6"))
    probe = "import glm_plugin, importlib.metadata as m; print(glm_plugin.__file__)"
    probe += "; print(m.distribution('glm-plugin').entry_points)"

    def run(*command):
        environment = {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        ).stdout

    where = run(sys.executable, "-c", probe)
    assert (
        where.startswith(str(tmp_path)) and "vllm.general_plugins" in where and "sglang.srt.plugins" in where
    )
    assert (tmp_path / "site" / "glm_plugin" / "py.typed").exists()
    assert (
        json.loads(run(tmp_path / "site" / "bin" / "glm-plugin", "detect", "t.jinja", "--json"))[
            "tool_call_parser"
        ]
        == "glm45"
    )


@pytest.mark.skipif(HOST != "vllm", reason="the demonstration uses vLLM")
def test_the_demonstration(stock, server, capsys):
    demo.show(stock, server)
    before, after = capsys.readouterr().out.split("With the plugin")
    assert "shown:     prompt, choices, tag" in before
    assert "shown:     prompt, tag, choices" in after
    assert re.findall("the client gets|the mask refuses", before) == ["the client gets"] * 2
    assert re.findall("the client gets|the mask refuses", after) == ["the client gets", "the mask refuses"]
