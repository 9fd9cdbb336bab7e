"""`auto`, the thinking mode, and the reasoning parser that a GLM tool parser implies."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sglang.srt.arg_groups.overrides import declare_resolution, resolving_view
from sglang.srt.parser import template_detection
from sglang.srt.runtime_context import get_context, get_serving

from glm_plugin.hosts.patching import lazily
from glm_plugin.hosts.sglang.seams import HOST, TOOL_PARSER_NAMES, uses_plugin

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
    # Without a reasoning parser the grammar would apply to the model's thoughts.
    if (
        flags.tool_call_parser in TOOL_PARSER_NAMES
        and not flags.reasoning_parser
        and not _is_other_family(flags)
    ):
        declare_resolution(server_args, "glm-plugin", reasoning_parser="glm45")


def is_sglangs_own_choice(server_args: Any) -> bool:
    """Under `auto`, sglang gives GLM's parsers to other families too. Those keep the stock classes."""
    was_named = uses_plugin(server_args.tool_call_parser, server_args.reasoning_parser)
    return not was_named and _is_other_family(resolving_view(server_args))


def _is_other_family(flags: Any) -> bool:
    try:
        source = _load_template(flags.chat_template or flags.tokenizer_path, flags.revision)
    except OSError:  # A built-in template's name, or a model store that only sglang can read.
        return False
    return bool(_profile_template(source).is_other_family)


def match_rules(
    original: Callable[..., str | None], context: Any, rules: Any, *args: Any, **kwargs: Any
) -> str | None:
    is_tool_parser = rules is template_detection.TOOL_CALL_PARSER_RULES
    is_parser = is_tool_parser or rules is template_detection.REASONING_PARSER_RULES
    profile = _glm_profile(context.template) if is_parser else None
    if profile is None:
        return original(context, rules, *args, **kwargs)
    if not is_tool_parser:
        return "glm45"  # The one name that the Rust server knows as well.
    return "glm" if HOST.rust_warning() and profile.tool_call_parser == "glm45" else profile.tool_call_parser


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
