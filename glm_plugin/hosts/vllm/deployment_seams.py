"""The names in vLLM that only some deployments need, and why."""

from glm_plugin.hosts.patching import Seam

_FLASH = "vllm.models.glm5next.common"
_GLM_4V = "vllm.model_executor.models.glm4_1v"

# In 0.36, GLM-5.3-Flash has only a stand-in for its media processor, which sends users to Rust.
FLASH_PROCESSOR = Seam(
    f"{_FLASH}.model",
    "Glm5NextForConditionalGeneration._processor_factory",
    "Flash's media",
    is_conditional=True,
)
FLASH_STAND_IN = Seam(
    f"{_FLASH}.multimodal", "Glm5NextProfilingProcessor", "Flash's media", is_conditional=True
)
FLASH_INFO = Seam(f"{_FLASH}.multimodal", "Glm5NextProcessingInfo", "Flash's media", is_conditional=True)
# GLM-4V's processor does the work, as it did for Flash in earlier releases.
GLM_4V_PROCESSOR = Seam(
    _GLM_4V, "Glm4vMultiModalProcessor._apply_hf_processor_main", "Flash's media", is_conditional=True
)
GLM_4V_DUMMIES = Seam(_GLM_4V, "Glm4vDummyInputsBuilder", "Flash's media", is_conditional=True)
# If it picked every frame of a slow clip, it has the processor pick again, by a rule that drops the last.
FLASH_VIDEO_METADATA = Seam(
    "vllm.multimodal.video", "Glm5NextVideoBackend.create_hf_metadata", "Flash's media", is_conditional=True
)
# These two collect media in the order sent, while Flash's template sorts tool results.
COLLECT_MEDIA = Seam(
    "vllm.renderers.hf",
    "parse_chat_messages",
    "Flash's media",
    ("messages", "model_config"),
    is_conditional=True,
)
COLLECT_MEDIA_ASYNC = COLLECT_MEDIA._replace(path="parse_chat_messages_async")
# After it, a marker that was typed as text cannot be told from one that the template wrote.
APPLY_TEMPLATE = Seam(
    "vllm.renderers.hf",
    "safe_apply_chat_template",
    "Flash's media",
    ("model_config", "tokenizer", "conversation", "tools", "tokenize"),
    is_conditional=True,
)

# The flags are not yet a configuration when `auto` must be settled, and only vLLM knows all its stores.
MODEL_CONFIG = Seam(
    "vllm.engine.arg_utils",
    "AsyncEngineArgs.create_model_config",
    "auto and implied flags",
    is_required=False,
)
# Newer releases have it. It turns `none` into the default, so the parsed flags do not show that it was given.
REASONING_FLAG = Seam(
    "vllm.engine.arg_utils", "parse_reasoning_parser", "--reasoning-parser none", is_conditional=True
)
# From 0.36 a render server has a fingerprint, which promises equal token ids, and no way to add to it.
FINGERPRINT = Seam(
    "vllm.renderers.fingerprint", "build_manifest", "the render fingerprint", ("flags",), is_conditional=True
)

# An engine that runs apart from its frontend has its own flags, and takes its reasoning parser from those.
GRAMMAR_MANAGER = Seam(
    "vllm.v1.structured_output",
    "StructuredOutputManager.__init__",
    "headless engines and the warning under Ray",
    ("vllm_config",),
    is_required=False,
)
REASONER = Seam(
    "vllm.v1.structured_output",
    "StructuredOutputManager._get_reasoner",
    "headless engines",
    is_required=False,
)
# These two pass the reasoning parser's arguments to the engine, directly and through a render response.
ADD_REQUEST = Seam(
    "vllm.v1.engine.async_llm",
    "AsyncLLM.add_request",
    "headless engines",
    ("reasoning_parser_kwargs",),
    is_required=False,
)
RENDERED_REASONING = Seam(
    "vllm.entrypoints.scale_out.render.serving",
    "ServingRender._reasoning_parser_kwargs",
    "engines behind a render server",
    ("chat_template_kwargs",),
    is_conditional=True,
)

# An `LLMConfig` takes a callback class, whose base `ray.serve.llm` does not export.
RAY_CALLBACK = Seam(
    "ray.llm._internal.common.callbacks.base",
    "CallbackBase.on_before_node_init",
    "loading the plugin under Ray",
    is_conditional=True,
)
