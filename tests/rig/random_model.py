"""sglang's real scheduler, sampler and masks on the CPU, with random weights."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.rig.model import model_folder, template, tokenizer
from tests.rig.serve import Server

_FLAGS = (
    "--device cpu --load-format dummy --max-total-tokens 32768 --context-length 4096 "
    "--disable-overlap-schedule"
)
# Random weights favour no token, so these push the model to open a call and to close what it opens.
_BIAS = {"<tool_call>": 11, "</tool_call>": 11, "<arg_key>": 11, "</arg_value>": 12, "<|observation|>": 13}
_JSON_BIAS = {'"': 10, '",': 10, "]": 10, "}": 10, ",": 8}


@contextmanager
def random_model(flags, env=None):
    with tempfile.TemporaryDirectory() as folder:
        # Without its GPU kernels, sglang looks for this one name in vLLM.
        Path(folder, "vllm").mkdir()
        Path(folder, "vllm", "__init__.py").touch()
        Path(folder, "vllm", "_custom_ops.py").write_text("rotary_embedding = None\n")
        program = ["-m", "sglang.launch_server", "--model-path"]
        environment = {"PYTHONPATH": folder, **(env or {})}
        with Server(
            model_folder(template("4.7")), [*_FLAGS.split(), *flags], env=environment, program=program
        ) as server:
            yield server


def sample(server, tools, **fields):
    """The choice of one response to a request that must call a tool."""
    biases = ((tokenizer().encode(text), bias) for text, bias in (_BIAS | _JSON_BIAS).items())
    request = {
        "model": "glm",
        "messages": [{"role": "user", "content": "Go."}],
        "tools": tools,
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "max_tokens": 200,
        "temperature": 1,
        "logit_bias": {ids[0]: bias for ids, bias in biases if len(ids) == 1},
        "chat_template_kwargs": {"enable_thinking": False},
        **fields,
    }
    return server.http.post("/v1/chat/completions", json=request).raise_for_status().json()["choices"][0]


def lacks_required_key(choice, tools):
    """Whether a finished call in `choice` lacks a required key at any depth, or is not JSON."""
    from jsonschema import Draft202012Validator

    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    for call in choice["message"]["tool_calls"] or ():
        try:
            arguments = json.loads(call["function"]["arguments"])
        except ValueError:
            return True
        errors = Draft202012Validator(schemas[call["function"]["name"]]).iter_errors(arguments)
        if any(error.validator == "required" for error in errors):
            return True
    return False
