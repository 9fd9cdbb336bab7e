"""Dependable GLM tool calls. vLLM and sglang load the plugin by themselves; these names are the library.

They are imported on first use, since every process of every host imports this package at start-up.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glm_plugin.api import detect, parse, stream_parser, structural_tag
    from glm_plugin.parsing.events import CallDelta, Content, Event, ParserFinishedError, Reasoning, Repair
    from glm_plugin.parsing.parser import Message, Parser, ToolCall
    from glm_plugin.schema.definitions import function_tools
    from glm_plugin.schema.limits import SchemaError
    from glm_plugin.schema.order import reorder
    from glm_plugin.schema.toolset import reorder_tools
    from glm_plugin.template.profile import TemplateProfile, profile_template
    from glm_plugin.template.source import TemplateNotFoundError
    from glm_plugin.wire import Layout, Quoting, Start

__version__ = "0.2.0"
__all__ = [
    "CallDelta",
    "Content",
    "Event",
    "Layout",
    "Message",
    "Parser",
    "ParserFinishedError",
    "Quoting",
    "Reasoning",
    "Repair",
    "SchemaError",
    "Start",
    "TemplateNotFoundError",
    "TemplateProfile",
    "ToolCall",
    "detect",
    "function_tools",
    "parse",
    "profile_template",
    "reorder",
    "reorder_tools",
    "stream_parser",
    "structural_tag",
]
_HOMES = (
    "wire",
    "schema.limits",
    "schema.definitions",
    "schema.order",
    "schema.toolset",
    "parsing.events",
    "parsing.parser",
    "template.source",
    "template.profile",
    "api",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        members = vars(import_module(f"{__name__}.{home}"))
        if name in members:
            globals()[name] = members[name]
            return members[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
