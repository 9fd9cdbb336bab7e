"""The class that an `LLMConfig` of Ray Serve LLM names, to have vLLM's plugins loaded in its replicas.

vLLM loads them as it builds the engine's arguments, which Ray does in another process. Ray's
`worker_process_setup_hook` is no way in, since only `ray.init` acts on it.
"""

from ray.llm._internal.common.callbacks.base import CallbackBase
from vllm.plugins import load_general_plugins


class LoadPlugins(CallbackBase):
    async def on_before_node_init(self) -> None:
        load_general_plugins()
