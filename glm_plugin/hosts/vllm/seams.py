"""Every name in vLLM that the plugin patches or that is not meant for plugins, and why."""

from glm_plugin.hosts.host import ENTRY_POINT, Host
from glm_plugin.hosts.patching import Seam

PARSER_NAMES = ("glm45", "glm47")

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
TEMPLATE = Seam("vllm.renderers.hf", "resolve_chat_template", "the reorder", ("tools", "model_config"))
# Only here are the request, its whole conversation and its prompt at hand together.
PREPROCESS = Seam(
    "vllm.renderers.online_renderer", "OnlineRenderer.preprocess_chat", "the grammar", ("parser",)
)
PROMPT_IDS = Seam("vllm.renderers.inputs.preprocess", "extract_prompt_components", "the grammar")
# It knows neither the conversation nor the prompt, so it is switched off.
APPLY_TAG = Seam("vllm.parser.abstract_parser", "DelegatingParser._apply_structural_tag", "the grammar")
# It is true where `_grammar_from_parser` is set, and then the engine masks from the first token.
FROM_FIRST_TOKEN = Seam(
    "vllm.entrypoints.openai.chat_completion.protocol",
    "ChatCompletionRequest.resolve_reasoning_ended",
    "the grammar",
)
# These two check and convert a response format that stands beside tools.
FORMAT_CHECK = Seam("vllm.parser.abstract_parser", "_xgrammar_supports", "the grammar")
FORMAT = Seam("vllm.parser.abstract_parser", "structured_outputs_to_format", "the grammar")
FUNCTION_TOOLS = Seam("vllm.tool_parsers.utils", "get_function_tools", "parsing")
# It puts text before the end of a call that is still open, which crashes the stream.
SPLIT_DELTA = Seam("vllm.entrypoints.openai.responses.serving", "split_delta", "Responses streams")
# These two report `tool_calls` for a call that a stop string cut, or in 0.32 that `max_tokens` cut.
CHAT_STREAM = Seam(
    "vllm.entrypoints.openai.chat_completion.serving",
    "OpenAIServingChat.chat_completion_stream_generator",
    "marking cut calls",
    ("request", "result_generator", "request_id"),
)
CHAT_WHOLE = Seam(
    "vllm.entrypoints.openai.chat_completion.serving",
    "OpenAIServingChat.chat_completion_full_generator",
    "marking cut calls",
    ("request", "result_generator", "request_id"),
)
# In 0.36, a Messages stream does not pass through `CHAT_STREAM`.
MESSAGES_STREAM = Seam(
    "vllm.entrypoints.anthropic.serving",
    "AnthropicServingMessages.chat_completion_stream_generator",
    "the id of a Messages stream in the log",
    is_required=False,
)
# It raises on the arguments of an unfinished call.
MESSAGES_WHOLE = Seam(
    _MESSAGES,
    "AnthropicServingMessages.messages_full_converter",
    "Messages responses",
)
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
    "vllm.entrypoints.openai.chat_completion.serving",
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

HOST = Host(
    name="vllm",
    tested_versions=("0.32.0", "0.36.0"),
    entry_point_group="vllm.general_plugins",
    allow_list_variable="VLLM_PLUGINS",
    is_allowed_by=lambda names: ENTRY_POINT in names.split(","),
    rust_variable="VLLM_USE_RUST_FRONTEND",
    seams=tuple(seam for seam in list(globals().values()) if isinstance(seam, Seam)),
)
