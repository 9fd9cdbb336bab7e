"""Every name of vLLM's that the plugin imports, overrides or patches, and why where it is no public one."""

from glm_plugin.hosts.host import ENTRY_POINT, Host
from glm_plugin.hosts.patching import Seam

PARSER_NAMES = ("glm45", "glm47")

_CHAT = "vllm.entrypoints.openai.chat_completion.serving"
_MESSAGES = "vllm.entrypoints.anthropic.serving"

# vLLM has registries for each half of a parser, but none for a whole one.
GET_PARSER = Seam("vllm.parser.parser_manager", "ParserManager.get_parser", "parsing")
# The only object that sees the renderer, the parsers and the grammar backend together.
ONLINE_RENDERER = Seam(
    "vllm.renderers.online_renderer", "OnlineRenderer.__init__", "the reorder", ("renderer",)
)
# `adjust_request` runs after the template, and the renderer registry would take over every model.
RENDER = Seam(
    "vllm.renderers.base", "BaseRenderer.render_messages_async", "the reorder", ("messages", "params")
)
RENDER_OFFLINE = RENDER._replace(path="BaseRenderer.render_messages")
TEMPLATE = Seam("vllm.renderers.hf", "resolve_chat_template", "the reorder", ("tools", "model_config"))
# Only here are the request, its whole conversation and its prompt at hand together.
PREPROCESS = Seam(
    "vllm.renderers.online_renderer", "OnlineRenderer.preprocess_chat", "the grammar", ("parser",)
)
PROMPT_IDS = Seam("vllm.renderers.inputs.preprocess", "extract_prompt_components", "the grammar")
# It knows neither the conversation nor the prompt, so it is switched off.
APPLY_TAG = Seam("vllm.parser.abstract_parser", "DelegatingParser._apply_structural_tag", "the grammar")
# Where it is set, the engine masks from the first token.
FROM_FIRST_TOKEN = Seam(
    "vllm.entrypoints.openai.chat_completion.protocol",
    "ChatCompletionRequest._grammar_from_parser",
    "the grammar",
)
# These two check and convert a response format that stands beside tools.
FORMAT_CHECK = Seam("vllm.parser.abstract_parser", "_xgrammar_supports", "the grammar")
FORMAT = Seam("vllm.parser.abstract_parser", "structured_outputs_to_format", "the grammar")
# vLLM's own parsers use these helpers, which keep names, ids, errors and metrics as they are in stock.
FUNCTION_TOOLS = Seam("vllm.tool_parsers.utils", "get_function_tools", "parsing")
REQUIRED_TOOLS = Seam("vllm.tool_parsers.utils", "require_function_tools", "the grammar")
CALL_ID = Seam("vllm.renderers.chat_utils", "make_tool_call_id", "parsing")
PARSER_METRIC = Seam("vllm.parser.metrics", "record_tool_parser_invocation", "parsing")
# It puts text before the end of a call that is still open, which crashes the stream.
SPLIT_DELTA = Seam("vllm.entrypoints.openai.responses.serving", "split_delta", "Responses streams")
# These two report `tool_calls` for a call that a stop string cut, or in 0.32 that `max_tokens` cut.
CHAT_STREAM = Seam(
    _CHAT,
    "OpenAIServingChat.chat_completion_stream_generator",
    "marking cut calls",
    ("request", "result_generator", "request_id"),
)
CHAT_WHOLE = Seam(
    _CHAT,
    "OpenAIServingChat.chat_completion_full_generator",
    "marking cut calls",
    ("request", "result_generator", "request_id"),
)
# In 0.36, a Messages stream does not pass through `CHAT_STREAM`.
MESSAGES_STREAM = Seam(
    _MESSAGES,
    "AnthropicServingMessages.chat_completion_stream_generator",
    "the id of a Messages stream in the log",
    is_required=False,
)
# It raises on the arguments of an unfinished call.
MESSAGES_WHOLE = Seam(_MESSAGES, "AnthropicServingMessages.messages_full_converter", "Messages responses")
# It reports an unfinished call as `tool_use`.
MESSAGES_STOP_REASON = Seam(
    _MESSAGES,
    "_to_anthropic_stop_reason",
    "marking unfinished calls in Messages streams",
    ("tool_used", "tool_complete"),
    is_required=False,
)
# vLLM ignores most spellings of the thinking switches. Chat and Responses keep them as extra fields.
# Messages drops them, so there the handlers read them from the body.
CHAT_PARAMS = Seam(
    "vllm.entrypoints.openai.chat_completion.protocol",
    "ChatCompletionRequest.build_chat_params",
    "thinking switches",
    is_required=False,
)
RESPONSES_PARAMS = Seam(
    "vllm.entrypoints.openai.responses.protocol",
    "ResponsesRequest.build_chat_params",
    "thinking switches",
    is_required=False,
)
MESSAGES = Seam(_MESSAGES, "AnthropicServingMessages.create_messages", "thinking switches", is_required=False)
MESSAGES_COUNT = Seam(
    _MESSAGES, "AnthropicServingMessages.count_tokens", "thinking switches", is_required=False
)
MESSAGES_RENDER = Seam(
    "vllm.entrypoints.scale_out.render.serving",
    "ServingRender.render_messages_request",
    "thinking switches",
    is_required=False,
)
# The tools that a search found become text here, before the template sees them.
LOADED_TOOLS = Seam(
    "vllm.entrypoints.openai.responses.utils",
    "render_loaded_tools",
    "the reorder of searched tools",
    is_conditional=True,
)
# The renderer gets a request's salt only after tokenizing. These two and `MESSAGES` have it before.
CHAT = Seam(
    _CHAT,
    "OpenAIServingChat.create_chat_completion",
    "the token cache",
    is_required=False,
)
RESPONSES = Seam(
    "vllm.entrypoints.openai.responses.serving",
    "OpenAIServingResponses.create_responses",
    "the token cache",
    is_required=False,
)
# The token cache supplies the ids here, from the worker threads in the renderer's `_executor`.
TOKENIZE = Seam(
    "vllm.renderers.base",
    "BaseRenderer.tokenize_prompt_async",
    "the token cache",
    ("prompt", "params"),
    is_required=False,
)
IN_WORKER = Seam("vllm.utils.async_utils", "make_async", "the token cache", ("executor",))
# Flags are validated straight after this, by a function that is imported before plugins load.
PARSE_ARGS = Seam(
    "vllm.utils.argparse_utils",
    "FlexibleArgumentParser.parse_args",
    "auto and implied flags",
    is_required=False,
)
# It parses each request's grammar in the HTTP process, only to throw it away.
VALIDATE_GRAMMAR = Seam(
    "vllm.v1.structured_output.backend_xgrammar",
    "validate_xgrammar_grammar",
    "request speed",
    is_required=False,
)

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
FLASH_PROFILING = FLASH_STAND_IN._replace(path="Glm5NextProfilingProcessor.get_dummy_mm_inputs")
FLASH_LIMITS = FLASH_INFO._replace(path="Glm5NextProcessingInfo.get_supported_mm_limits")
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
LOAD_TOKENIZER = Seam("vllm.tokenizers", "cached_tokenizer_from_config", "auto and implied flags")
LOAD_TEMPLATE = Seam("vllm.renderers.chat_utils", "load_chat_template", "auto and implied flags")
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

# What vLLM offers to plugins, and the types that those interfaces take and return.
PUBLIC = (
    "ChatCompletionRequest",
    "DelegatingParser",
    "DeltaMessage",
    "ExtractedToolCallInformation",
    "FunctionCall",
    "MULTIMODAL_REGISTRY",
    "Parser",
    "ReasoningParser",
    "StructuredOutputsParams",
    "ToolCall",
    "ToolParser",
    "VLLMValidationError",
    "VideoProcessorItems",
    "envs",
    "load_general_plugins",
)
# It exists only on instances, so the start-up check cannot see it.
PRIVATE_ATTRIBUTES = ("BaseRenderer._executor",)

HOST = Host(
    name="vllm",
    tested_versions=("0.32.0", "0.36.0"),
    entry_point_group="vllm.general_plugins",
    allow_list_variable="VLLM_PLUGINS",
    is_allowed_by=lambda names: ENTRY_POINT in names.split(","),
    rust_variable="VLLM_USE_RUST_FRONTEND",
    seams=tuple(seam for seam in list(globals().values()) if isinstance(seam, Seam)),
)
