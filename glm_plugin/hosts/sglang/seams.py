"""Every name of sglang's that the plugin imports, overrides or patches, and why where it is no public one.

sglang's own `HookRegistry` is not used: it imports each target in every process, which costs
seconds, and it only logs a hook that fails.
"""

from glm_plugin.hosts.host import ENTRY_POINT, Host
from glm_plugin.hosts.patching import Seam

TOOL_PARSER_NAMES = ("glm45", "glm47", "glm")
REASONING_PARSER_NAMES = ("glm45", "glm47")

PARSER_FLAGS = ("tool_call_parser", "reasoning_parser")

_CHAT = "sglang.srt.entrypoints.openai.serving_chat"
_RESPONSES = "sglang.srt.entrypoints.openai.serving_responses"
_MESSAGES = "sglang.srt.entrypoints.anthropic.serving"
_PROTOCOL = "sglang.srt.entrypoints.openai.protocol"
_OVERRIDES = "sglang.srt.arg_groups.overrides"
_DETECTION = "sglang.srt.parser.template_detection"

TOOL_PARSERS = Seam(
    "sglang.srt.function_call.function_call_parser", "FunctionCallParser.ToolCallParserEnum", "parsing"
)
REASONING_PARSERS = Seam("sglang.srt.parser.reasoning_parser", "ReasoningParser.DetectorMap", "parsing")
# Detectors get neither the request nor the prompt. These three hand them both.
REASONING_PARSER = Seam(
    "sglang.srt.parser.reasoning_parser", "ReasoningParser.__init__", "parsing", ("request",)
)
CHAT_TOOLS = Seam(_CHAT, "OpenAIServingChat._effective_tools", "parsing")
RESPONSES_TOOLS = Seam(_RESPONSES, "OpenAIServingResponses._response_tools_to_chat_tools", "parsing")
# The first point at which the parsers, the template and the backend are all settled.
SERVING = Seam(
    _CHAT, "OpenAIServingChat.__init__", "everything that needs the request", ("tokenizer_manager",)
)
PROCESS_MESSAGES = Seam(_CHAT, "OpenAIServingChat._process_messages", "reading the prompt's end")
# Its pass over the schemas knows no limits, so ours runs first.
VALIDATE = Seam(_CHAT, "OpenAIServingChat._validate_request", "the limits on tools")
MAKE_REQUEST = Seam(_RESPONSES, "OpenAIServingResponses._make_request", "the Responses API")
# Both the Jinja and the Python renderer are called from here, with the final arguments.
RENDER = Seam(
    _CHAT, "OpenAIServingChat._render_and_encode_chat_template", "the reorder", ("tools", "template_kwargs")
)
# A detector's tag is dropped beside a response format, and its errors are only logged.
CHAT_SAMPLING = Seam(
    _PROTOCOL, "ChatCompletionRequest.to_sampling_params", "the grammar", ("tool_call_constraint",)
)
RESPONSES_SAMPLING = Seam(
    _PROTOCOL, "ResponsesRequest.to_sampling_params", "the grammar", ("tool_call_constraint",)
)
# Detectors are not told why the output ended. The first sees that for a chat stream, the second
# for every other response, and the third reports `tool_calls` for a call that a stop string cut.
STREAM_STEP = Seam(
    _CHAT, "OpenAIServingChat._generate_stream_content", "marking cut calls", ("content", "request")
)
OUTPUT_END = Seam(_CHAT, "OpenAIServingChat._settle_response_template_stop", "marking cut calls")
CHAT_WHOLE = Seam(_CHAT, "OpenAIServingChat._build_chat_response", "marking cut calls")
# sglang offers these to its own grammars only.
FROM_FIRST_TOKEN = Seam(
    "sglang.srt.sampling.sampling_params", "set_request_reasoning_in_grammar", "the grammar"
)
FORMAT_CHECK = Seam(
    "sglang.srt.constrained.json_schema_validation", "validate_xgrammar_json_schema", "the grammar"
)
# It turns the arguments of an unfinished call into `{}`. Neither it nor the stream signs a thinking block.
MESSAGES_WHOLE = Seam(_MESSAGES, "AnthropicServing._convert_response", "Messages responses")
MESSAGES_STREAM = Seam(
    _MESSAGES, "AnthropicServing._generate_anthropic_stream", "signed thinking", is_required=False
)
# The request models drop the fields that hold some thinking switches. These still have the body, or
# make the chat request that needs them.
CHAT = Seam(_CHAT, "OpenAIServingChat.handle_request", "thinking switches", is_required=False)
MESSAGES = Seam(_MESSAGES, "AnthropicServing.handle_messages", "thinking switches", is_required=False)
MESSAGES_COUNT = Seam(
    _MESSAGES, "AnthropicServing.handle_count_tokens", "thinking switches", is_required=False
)
MESSAGES_REQUEST = Seam(
    _MESSAGES, "AnthropicServing._convert_to_chat_completion_request", "thinking switches", is_required=False
)
# sglang flattens namespaces only for models of its own choosing.
RESPONSES = Seam(_RESPONSES, "OpenAIServingResponses.create_responses", "namespace tools")
TOOL_NAMES = Seam(_PROTOCOL, "ResponsesRequest._tool_state", "namespace tools")
HISTORY_ITEM = Seam(
    _RESPONSES, "OpenAIServingResponses._normalize_response_message_for_chat", "namespace tools"
)

# The metaschema check refuses draft-07 tuples, does not name the tool, and takes most of a request's time.
METASCHEMA = Seam(_CHAT, "Draft202012Validator", "draft-07 schemas and request speed", is_required=False)
HISTORY_CHECK = Seam(
    _RESPONSES, "_invalid_function_call_arguments", "cut calls in history", is_required=False
)
PREFILL = Seam(
    _CHAT, "OpenAIServingChat._append_assistant_prefix_to_prompt_ids", "prefill", is_required=False
)
THINKING_SWITCH = Seam(
    _CHAT, "OpenAIServingChat.apply_reasoning_enabled", "Anthropic thinking", is_required=False
)
# The first has a chat request's salt, as `MAKE_REQUEST` has for Responses. The second tokenizes the prompt.
CONVERT_REQUEST = Seam(
    _CHAT, "OpenAIServingChat._convert_to_internal_request", "the token cache", is_required=False
)
ENCODE = Seam(_CHAT, "parallel_prompt_encode", "the token cache", ("encode_kwargs",), is_required=False)
REMOVED_CHOICES = Seam(
    "sglang.srt.arg_groups.choices", "REMOVED_CHOICES", "the name glm45", is_required=False
)
AUTO_PARSERS = Seam(_DETECTION, "resolve_auto_parsers", "the implied reasoning parser", is_required=False)
MATCH_RULES = Seam(_DETECTION, "match_rules", "auto", is_required=False)
REASONING_MODE = Seam(_DETECTION, "detect_reasoning_pattern", "the thinking mode", is_required=False)

# The parsers are settled before any tokenizer is loaded, and only sglang knows all its model stores.
LOAD_TOKENIZER = Seam(
    "sglang.srt.hf_transformers",
    "get_tokenizer",
    "telling GLM from other families",
    ("tokenizer_mode", "trust_remote_code", "tokenizer_backend"),
    is_required=False,
)

# They read and change the flags before and after those are settled.
FLAGS_BEFORE = Seam(_OVERRIDES, "resolving_view", "auto and the implied reasoning parser", is_required=False)
IMPLY_FLAG = Seam(_OVERRIDES, "declare_resolution", "the implied reasoning parser", is_required=False)
FLAGS_AFTER = Seam("sglang.srt.runtime_context", "get_serving", "the grammar and auto")
FLAGS_SETTLED = Seam("sglang.srt.runtime_context", "get_context", "auto", is_required=False)

# What sglang offers to plugins, and the request types of its API.
PUBLIC = (
    "BaseFormatDetector",
    "BaseReasoningFormatDetector",
    "ChatCompletionRequest",
    "ResponseTool",
    "StreamingParseResult",
    "ToolCallItem",
    "envs",
)

HOST = Host(
    name="sglang",
    tested_versions=("1.0.1",),
    entry_point_group="sglang.srt.plugins",
    allow_list_variable="SGLANG_PLUGINS",
    is_allowed_by=lambda names: not names or ENTRY_POINT in map(str.strip, names.split(",")),
    rust_variable="SGLANG_RUST_SERVER",
    seams=tuple(seam for seam in list(globals().values()) if isinstance(seam, Seam)),
)


def uses_plugin(tool_parser: str | None, reasoning_parser: str | None) -> bool:
    return tool_parser in TOOL_PARSER_NAMES or reasoning_parser in REASONING_PARSER_NAMES
