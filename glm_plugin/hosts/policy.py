"""The decisions that both adapters make alike."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from glm_plugin import __version__
from glm_plugin.hosts.metrics import metrics
from glm_plugin.hosts.patching import is_first
from glm_plugin.hosts.reporting import announce_captures
from glm_plugin.hosts.settings import settings
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.toolset import in_prompt_order
from glm_plugin.template.controls import with_known_effort
from glm_plugin.template.profile import TemplateProfile
from glm_plugin.template.references import with_references_as_text
from glm_plugin.template.switches import switches_in
from glm_plugin.turn import Turn


@dataclass(frozen=True, slots=True)
class GrammarPolicy:
    """Which requests get a tag on one server."""

    backend: str = "xgrammar"
    operator_level: int | None = None
    """The strict level, if one was set: 0 for strict tools only, 1 for all, 2 as if all were strict."""

    @property
    def makes_all_strict(self) -> bool:
        return self.operator_level == 2

    @property
    def is_on_by_default(self) -> bool:
        if self.operator_level is not None:
            return self.operator_level > 0
        return settings().default_grammar and self.backend == "xgrammar"

    def wants_tag(self, turn: Turn) -> bool:
        """Raises `SchemaError` if the request needs a tag that the backend cannot run."""
        if not turn.tools.names or not (
            self.is_on_by_default or turn.choice.required or turn.tools.has_strict
        ):
            return False
        if self.backend != "xgrammar":
            raise SchemaError(
                "strict tools, a strict level and a required or named tool_choice need the xgrammar backend, "
                f"but this server uses {self.backend}. Send tool_choice auto without strict, or serve with "
                "xgrammar."
            )
        return True

    def describe(self) -> str:
        if self.backend != "xgrammar":
            return f"off (the backend is {self.backend}, not xgrammar)"
        return "on" if self.is_on_by_default else "on for strict tools and forced calls only"


def backend_name(configured: object) -> str:
    """`auto` picks xgrammar for any grammar that it can read, and a backend may carry options."""
    return "xgrammar" if configured == "auto" or str(configured).startswith("xgrammar") else str(configured)


def tools_for_prompt(tools: list[dict[str, Any]], profile: TemplateProfile) -> list[dict[str, Any]]:
    """Raises `SchemaError` for tools past a limit, whether or not the order changes."""
    reordered = in_prompt_order(tools)
    return reordered if _reorders(profile) else tools


def _reorders(profile: TemplateProfile) -> bool:
    return settings().reorder and not profile.is_other_family


def options_for_prompt(options: Mapping[str, Any], profile: TemplateProfile) -> dict[str, Any]:
    if not profile.is_glm:
        return dict(options)
    return with_known_effort(options, profile.efforts, profile.can_disable_thinking)


def messages_for_prompt(messages: list[Any], profile: TemplateProfile) -> list[Any]:
    return (
        with_references_as_text(messages)
        if profile.is_glm and not profile.renders_tool_reference
        else messages
    )


def body_of(raw_request: object) -> object:
    """The JSON that the client sent, with the fields that the host's request model leaves out.

    Starlette keeps it here once it has been parsed. A request that did not come over HTTP has none.
    """
    return getattr(raw_request, "_json", None)


def apply_switches(request: Any, body: object) -> None:
    """They win over what the host has derived from an effort, as a client's own template arguments do."""
    if switches := switches_in(body):
        request.chat_template_kwargs = {**(request.chat_template_kwargs or {}), **switches}


def warn_of_dropped_tool(logger: logging.Logger, tool_type: str) -> None:
    """Once for each type. Versions are left out, so that clients cannot make up new ones without end."""
    kind = tool_type.rstrip("0123456789_")
    if is_first(f"warning of a dropped {kind}"):
        logger.warning("glm-plugin: this host leaves tools of type %.60r out of the prompt.", kind)


def announce(
    logger: logging.Logger,
    profile: TemplateProfile,
    tool_parser: str | None,
    reasoning_parser: str | None,
    grammar: str,
    token_cache: str,
) -> None:
    """The start-up line. It also makes the counters appear, at zero."""
    if not is_first("announce"):
        return
    metrics()
    announce_captures(logger)
    logger.info(
        "glm-plugin %s active: template %s; tool parser %s; reasoning parser %s; "
        "token cache %s; required-first order %s; grammar %s",
        __version__,
        profile.describe(),
        tool_parser or "none",
        reasoning_parser or "none",
        token_cache,
        "on" if _reorders(profile) else "off",
        grammar,
    )
    for warning in profile.warnings:
        logger.warning("glm-plugin: %s", warning)
