"""`auto`, and the flags that a GLM tool parser implies."""

from argparse import Namespace

from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.renderers.chat_utils import load_chat_template
from vllm.tokenizers import cached_tokenizer_from_config

from glm_plugin.hosts.vllm.seams import HOST, PARSER_NAMES, TEMPLATE
from glm_plugin.template.profile import UNKNOWN, TemplateProfile, profile_template


def resolve_parsers(args: Namespace, declines_reasoning: bool) -> None:
    """`declines_reasoning` is whether the operator wrote `--reasoning-parser none`."""
    tool_parser = getattr(args, "tool_call_parser", None)
    config = getattr(args, "structured_outputs_config", None)
    reasoning_parser = getattr(args, "reasoning_parser", None) or getattr(config, "reasoning_parser", None)
    model = getattr(args, "model_tag", None) or args.model

    wants_auto = "auto" in (tool_parser, reasoning_parser)
    lacks_reasoning = not reasoning_parser and not declines_reasoning
    profile = _profile(args, model) if wants_auto or lacks_reasoning else UNKNOWN
    if wants_auto and not profile.is_glm:
        cause = f"its chat template could not be read ({profile.error})" if profile.error else "it is not one"
        raise SystemExit(
            f"glm-plugin: 'auto' selects parsers only for GLM 4.5 and later, and {model} cannot be served "
            f"that way: {cause}. Name its parsers with --tool-call-parser and --reasoning-parser."
        )
    if tool_parser == "auto":
        tool_parser = args.tool_call_parser = profile.tool_call_parser
    if reasoning_parser == "auto":
        args.reasoning_parser = profile.reasoning_parser
    if tool_parser in PARSER_NAMES:
        args.enable_auto_tool_choice = True
        # Without a reasoning parser the model's thoughts would arrive as its answer.
        if lacks_reasoning and not profile.is_other_family:
            args.reasoning_parser = profile.reasoning_parser or tool_parser
    HOST.check()


def _profile(args: Namespace, model: str) -> TemplateProfile:
    """vLLM finds the template, so a hub or an object store is reached only as it would reach it."""
    try:
        if explicit := load_chat_template(getattr(args, "chat_template", None)):
            return profile_template(explicit)
        config = AsyncEngineArgs.from_cli_args(
            Namespace(**vars(args) | {"model": model})
        ).create_model_config()
        tokenizer = cached_tokenizer_from_config(config)
        source = tokenizer and TEMPLATE.resolve()(tokenizer, None, tools=[], model_config=config)
    except Exception as error:  # vLLM reports a bad model or template itself, in its own words.
        return TemplateProfile(error=str(error))
    return profile_template(source) if source else UNKNOWN
