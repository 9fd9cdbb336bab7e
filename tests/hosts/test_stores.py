"""Models that come from ModelScope or S3. The plugin asks the host for the template."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.hosts.clients import ask
from tests.rig.model import model_folder, template
from tests.rig.serve import HOST, RELEASE, Server
from tests.rig.stores import MODELSCOPE_ID, S3_URL, Stores
from tests.samples import TOOLS, call

READ_A = call("read", {"path": "a"})
MODELSCOPE = {f"{HOST}_USE_MODELSCOPE".upper(): "1"}


def needs(module):
    return pytest.mark.skipif(
        not find_spec(module), reason=f"needs {module}, of the dependency group `hosts`"
    )


@pytest.fixture
def stores(tmp_path):
    with Stores(model_folder(template("4.7")), tmp_path) as running:
        yield running


@needs("modelscope")
def test_under_modelscope_the_template_is_found_without_hugging_face(stores):
    with Server(
        MODELSCOPE_ID,
        ["--tool-call-parser", "auto", "--reasoning-parser", "auto"],
        env=stores.env | MODELSCOPE,
    ) as server:
        assert ask(server, "Hm.</think>" + READ_A, TOOLS).parts == ("Hm.", "", [("read", {"path": "a"})])
        assert "active: template GLM" in server.log
    # sglang itself asks Hugging Face whether the id names a GGUF file, but fetches nothing from there.
    own = {"/hugging-face/api/agent-harnesses", f"/hugging-face/api/models/{MODELSCOPE_ID}"}
    assert set(stores.strays) <= (own if HOST == "sglang" else set())


@needs("modelscope")
def test_the_command_line_follows_the_hosts_switch_to_modelscope(stores):
    command = [sys.executable, "-m", "glm_plugin.cli", "detect", MODELSCOPE_ID, "--json"]
    result = subprocess.run(
        command, env=os.environ | stores.env | MODELSCOPE, capture_output=True, check=True
    )
    assert json.loads(result.stdout)["tool_call_parser"] == "glm47" and stores.strays == []


@needs("runai_model_streamer_s3")
def test_auto_reads_a_model_in_s3_and_a_declined_reasoning_parser_stays_off(stores):
    can_decline = HOST == "vllm" and RELEASE >= (0, 34)
    flags = ["--tool-call-parser", "auto", *(["--reasoning-parser", "None"] if can_decline else [])]
    with Server(S3_URL, [*flags, "--load-format", "runai_streamer"], env=stores.env) as server:
        reasoning, content, calls = ask(server, "Hm.</think>" + READ_A, TOOLS).parts
        assert calls == [("read", {"path": "a"})]
        assert ("reasoning parser none" in server.log) == can_decline
        assert (reasoning, content[:3]) == (("", "Hm.") if can_decline else ("Hm.", ""))
    assert stores.strays == []
