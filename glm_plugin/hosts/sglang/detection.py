"""`auto`, the thinking mode, and the reasoning parser that a GLM tool parser implies."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sglang.srt.arg_groups.overrides import declare_resolution, resolving_view
from sglang.srt.parser import template_detection
from sglang.srt.runtime_context import get_context, get_serving

from glm_plugin.hosts.patching import lazily
from glm_plugin.hosts.sglang.seams import HOST, LOAD_TOKENIZER, TOOL_PARSER_NAMES, uses_plugin

if TYPE_CHECKING:
    from glm_plugin.template.profile import TemplateProfile

# Other models' servers come through here too, and must not pay for these imports.
_profile_template = lazily("glm_plugin.template.profile:profile_template")
_load_template = lazily("glm_plugin.template.source:load_template")


def resolve_auto_parsers(original: Callable[[Any], None], server_args: Any) -> None:
    original(server_args)
    flags = resolving_view(server_args)
    if not uses_plugin(flags.tool_call_parser, flags.reasoning_parser) or is_sglangs_own_choice(server_args):
        return
    HOST.check()
    # Without a reasoning parser the model's thoughts would arrive as its answer.
    if (
        flags.tool_call_parser in TOOL_PARSER_NAMES
        and not flags.reasoning_parser
        and not _is_other_family(flags)
    ):
        declare_resolution(server_args, "glm-plugin", reasoning_parser="glm45")


def warn_of_rust(original: Callable[[Any], None], server_args: Any) -> None:
    original(server_args)
    flags = resolving_view(server_args)
    if uses_plugin(flags.tool_call_parser, flags.reasoning_parser):
        HOST.warn_of_rust()


def is_sglangs_own_choice(server_args: Any, tokenizer: Any = None) -> bool:
    """Under `auto`, sglang gives GLM's parsers to other families too. Those keep the stock classes."""
    was_named = uses_plugin(server_args.tool_call_parser, server_args.reasoning_parser)
    return not was_named and _is_other_family(resolving_view(server_args), tokenizer)


def _is_other_family(flags: Any, tokenizer: Any = None) -> bool:
    """`tokenizer` is the server's, if that is loaded yet."""
    try:
        source = _template_of(flags, tokenizer)
    except Exception:  # sglang reports a bad model or template itself, in its own words.
        return False
    return source is not None and bool(_profile_template(source).is_other_family)


def _template_of(flags: Any, tokenizer: Any) -> str | None:
    """sglang finds the template, so a hub or an object store is reached only as it would reach it."""
    if flags.chat_template:  # If it is no file, it names one of sglang's own templates.
        return _load_template(flags.chat_template) if os.path.isfile(flags.chat_template) else None
    if tokenizer is None and os.path.isdir(flags.tokenizer_path):  # Loading the tokenizer takes seconds.
        return str(_load_template(flags.tokenizer_path))
    if tokenizer is None:
        tokenizer = LOAD_TOKENIZER.resolve()(
            flags.tokenizer_path,
            tokenizer_mode=flags.tokenizer_mode,
            trust_remote_code=flags.trust_remote_code,
            revision=flags.revision,
            tokenizer_backend=flags.tokenizer_backend,
        )
    source: str = tokenizer.get_chat_template(tools=[])
    return source


def match_rules(
    original: Callable[..., str | None], context: Any, rules: Any, *args: Any, **kwargs: Any
) -> str | None:
    is_tool_parser = rules is template_detection.TOOL_CALL_PARSER_RULES
    is_parser = is_tool_parser or rules is template_detection.REASONING_PARSER_RULES
    profile = _glm_profile(context.template) if is_parser else None
    if profile is None:
        return original(context, rules, *args, **kwargs)
    # Stock has one name for the reasoning parser of every GLM version.
    return profile.tool_call_parser if is_tool_parser else "glm45"


def detect_reasoning_pattern(original: Callable[[Any], tuple[bool, Any]], template: Any) -> tuple[bool, Any]:
    profile = _glm_profile(template)
    if profile is None:
        return original(template)
    if profile.can_disable_thinking:
        return False, template_detection.ReasoningToggleConfig(
            toggle_param="enable_thinking", default_enabled=True
        )
    return True, template_detection.ReasoningToggleConfig(special_case="always")


def _glm_profile(template: object) -> "TemplateProfile | None":
    if not isinstance(template, str) or not _may_use_plugin():
        return None
    profile: TemplateProfile = _profile_template(template)
    return profile if profile.is_glm else None


def _may_use_plugin() -> bool:
    try:
        _ = get_context().server_args
    except ValueError:  # The flags are not settled yet, so this is the launcher resolving `auto`.
        return True
    return uses_plugin(get_serving().tool_call_parser, get_serving().reasoning_parser)
