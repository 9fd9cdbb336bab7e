"""Ray Serve LLM on a Ray of its own, with a scripted worker. It asks each configuration for one turn.

    RIG_OUTPUT=TEXT python ray_serve.py REQUEST_JSON EXAMPLE.py...

Each example defines `config`, an `LLMConfig`. Ray is told of a GPU, so that it builds the engine's
configuration in a remote task as it does on a cluster. Each reply is printed after `REPLY `.

Ray looks for cloud metadata and for an outside address, so run this in a network with only loopback.
"""

import json
import os
import runpy
import sys
import tempfile
from pathlib import Path

import httpx

# Ray starts its own processes, so each of them gets the rig's platform and worker as it imports vLLM.
SITE = """
from importlib import import_module
from glm_plugin.hosts.patching import after_import

def script_the_worker(module):
    module.Executor.get_class = staticmethod(lambda _: import_module("vllm_engine").ScriptedExecutor)

after_import("vllm.platforms", lambda _: import_module("vllm_platform"))
after_import("vllm.v1.executor.abstract", script_the_worker)
"""
RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On a small machine, Ray's processes take longer to import vLLM than it would wait for them.
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "600",
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "600",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_worker_niceness": "0",  # Or any other job starves them.
    "RAY_DEDUP_LOGS": "0",
}


def ask(example, request):
    from ray import serve
    from ray.serve.llm import build_openai_app
    from vllm_engine import ENGINE_ARGUMENTS

    config = runpy.run_path(example)["config"]
    config.engine_kwargs |= ENGINE_ARGUMENTS
    serve.run(build_openai_app({"llm_configs": [config]}))
    body = {**request, "model": config.model_id}
    url = "http://127.0.0.1:8000/v1/chat/completions"
    print("REPLY", httpx.post(url, json=body, timeout=600, trust_env=False).text, flush=True)
    serve.shutdown()


def main(request, *examples):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(SITE)
        paths = [folder, str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
        os.environ |= {**RAY_SETTINGS, "PYTHONPATH": os.pathsep.join(filter(None, paths)), "HOME": folder}
        import ray
        import vllm_platform  # noqa: F401

        ray.init(
            num_cpus=8,
            num_gpus=1,
            include_dashboard=False,
            object_store_memory=2**27,
            _node_ip_address="127.0.0.1",
            _temp_dir=folder,
        )
        try:
            for example in examples:
                ask(example, json.loads(request))
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
