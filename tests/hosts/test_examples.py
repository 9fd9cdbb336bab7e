"""The examples of docs/deployment.md, run as they stand there. Only the model is scripted."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.hosts.test_requests import key_order
from tests.hosts.test_responses import only_sglang, only_vllm
from tests.rig.environments import PROJECT
from tests.rig.model import put_in_hub_cache, template
from tests.rig.serve import PATIENCE
from tests.samples import TOOLS, call

RIG = PROJECT / "tests" / "rig"
MODEL = "zai-org/GLM-4.7"
REQUEST = {
    "messages": [{"role": "user", "content": "Go. [[script:offline]]"}],
    "tools": TOOLS,
    "max_tokens": 99,
}
OUTPUT = "Hm.</think>" + call("read", {"path": "a"})
REORDERED = ["prompt", "tag", "choices"]
ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def example(words):
    page = (PROJECT / "docs" / "deployment.md").read_text(encoding="utf-8")
    [block] = [block for block in re.findall(r"```\w+\n(.*?)```", page, re.DOTALL) if words in block]
    return block


@pytest.fixture
def run(tmp_path):
    """Runs a command in `tmp_path`, with the examples' model in the hub's cache, and returns its output."""
    put_in_hub_cache(tmp_path, MODEL, template("4.7"))
    env = {
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
        "RIG_OUTPUT": OUTPUT,
        "PYTHONDONTWRITEBYTECODE": "",
    }

    def output_of(*command):
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=2 * PATIENCE
        )
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout + result.stderr

    return output_of


def printed(label, output):
    return [json.loads(text) for text in re.findall(label + r" (\{.*\})", output)]


@pytest.mark.parametrize(
    "words", [pytest.param("llm.chat(", marks=only_vllm), pytest.param("sgl.Engine(", marks=only_sglang)]
)
def test_the_library_beside_an_offline_engine(words, run, tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(REQUEST))
    (tmp_path / "example.py").write_text(example(words))
    output = run(sys.executable, RIG / "offline.py", "example.py")
    # vLLM's rig bends the output where the mask refuses it, and sglang's reports the refusal.
    assert """name='read', arguments='{"path": "a"}'""" in output
    [seen] = printed("SEEN", output)
    assert key_order(seen["prompt"]) == REORDERED
    assert seen["structural_tag"] and seen["grammar"].get("allowed", True)


@only_vllm
def test_run_batch(run, tmp_path):
    line = {
        "custom_id": "1",
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {**REQUEST, "model": MODEL},
    }
    (tmp_path / "requests.jsonl").write_text(json.dumps(line))
    output = run(sys.executable, RIG / "offline.py", *shlex.split(example("vllm run-batch")))
    [choice] = json.loads((tmp_path / "results.jsonl").read_bytes())["response"]["body"]["choices"]
    assert choice["message"]["reasoning"] == "Hm."
    assert choice["message"]["tool_calls"][0]["function"] == {"name": "read", "arguments": '{"path": "a"}'}
    [seen] = printed("SEEN", output)
    assert key_order(seen["prompt"]) == REORDERED and seen["structural_tag"]


@only_vllm
@pytest.mark.skipif(not find_spec("ray"), reason="needs ray[llm], which pins a vLLM of its own")
def test_one_line_loads_the_plugin_under_ray_and_the_engine_warns_without_it(run, tmp_path):
    if subprocess.run([*ONLY_LOOPBACK, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, to keep Ray on this machine")
    with_line = example("LLMConfig(")
    (tmp_path / "with_line.py").write_text(with_line)
    (tmp_path / "without.py").write_text(re.sub(".*callback_config.*\n", "", with_line))
    command = [sys.executable, RIG / "ray_serve.py", json.dumps(REQUEST), "with_line.py", "without.py"]
    output = run(*ONLY_LOOPBACK, "env", "RIG_PRINT_SEEN=1", *command)
    for reply in printed("REPLY", output):
        assert reply["choices"][0]["message"]["tool_calls"][0]["function"]["name"] == "read"
    assert [key_order(seen["prompt"]) == REORDERED for seen in printed("SEEN", output)] == [True, False]
    assert len(re.findall("glm-plugin .* active", output)) == 1
    [advice] = re.findall("the stock parser serves.* add (callback_config=.*?})", output)
    assert advice in with_line
