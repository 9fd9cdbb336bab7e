"""`auto`, and the flags that a GLM tool parser implies."""

from argparse import Namespace

from vllm.renderers.chat_utils import load_chat_template

from glm_plugin.hosts.vllm.seams import HOST, PARSER_NAMES
from glm_plugin.template.profile import TemplateProfile, profile_template
from glm_plugin.template.source import load_template


def resolve_parsers(args: Namespace) -> None:
    tool_parser = getattr(args, "tool_call_parser", None)
    config = getattr(args, "structured_outputs_config", None)
    reasoning_parser = getattr(args, "reasoning_parser", None) or getattr(config, "reasoning_parser", None)
    model = getattr(args, "model_tag", None) or args.model

    wants_auto = "auto" in (tool_parser, reasoning_parser)
    profile = _profile(args, model) if wants_auto or not reasoning_parser else None
    if wants_auto and profile and not profile.is_glm:
        cause = f"its chat template could not be read ({profile.error})" if profile.error else "it is not one"
        raise SystemExit(
            f"glm-plugin: 'auto' selects parsers only for GLM 4.5 and later, and {model} cannot be served "
            f"that way: {cause}. Name its parsers with --tool-call-parser and --reasoning-parser."
        )
    if profile and tool_parser == "auto":
        tool_parser = args.tool_call_parser = profile.tool_call_parser
    if profile and reasoning_parser == "auto":
        args.reasoning_parser = profile.reasoning_parser
    if tool_parser in PARSER_NAMES:
        args.enable_auto_tool_choice = True
        # Without a reasoning parser the grammar would apply to the model's thoughts.
        if profile and not reasoning_parser and not profile.is_other_family:
            args.reasoning_parser = profile.reasoning_parser or tool_parser
    if {tool_parser, args.reasoning_parser} & set(PARSER_NAMES):
        HOST.check()


def _profile(args: Namespace, model: str) -> TemplateProfile:
    revision = args.tokenizer_revision or args.revision
    try:
        explicit = load_chat_template(getattr(args, "chat_template", None))
        return profile_template(explicit or load_template(args.tokenizer or model, revision, args.hf_token))
    except Exception as error:  # vLLM reports a bad model or template itself, in its own words.
        return TemplateProfile(error=str(error))
