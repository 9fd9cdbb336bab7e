"""vLLM's entry point. It runs in every process, for every model, so it only sets tripwires."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from glm_plugin.hosts.patching import after_import, is_first, lazily
from glm_plugin.hosts.vllm import seams


def register() -> None:
    if not is_first("register with vLLM"):
        return
    after_import("vllm.tool_parsers", _register_tool_parser)
    after_import("vllm.reasoning", _register_reasoning_parser)
    seams.PARSE_ARGS.wrap(_parse_args)
    seams.GET_PARSER.wrap(_get_parser)
    seams.ONLINE_RENDERER.wrap(_create_online_renderer)


def _register_tool_parser(module: ModuleType) -> None:
    for name in seams.PARSER_NAMES:
        module.ToolParserManager.tool_parsers.pop(name, None)  # A class already loaded would win.
        module.ToolParserManager.register_lazy_module(name, f"{__name__}.tool_parser", "GlmToolParser")


def _register_reasoning_parser(module: ModuleType) -> None:
    for name in seams.PARSER_NAMES:
        module.ReasoningParserManager.reasoning_parsers.pop(name, None)
        module.ReasoningParserManager.register_lazy_module(name, f"{__name__}.reasoner", "GlmReasoningParser")


def _parse_args(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    parsed = original(*args, **kwargs)
    flags = {getattr(parsed, "tool_call_parser", None), getattr(parsed, "reasoning_parser", None)}
    if not flags.isdisjoint(("auto", *seams.PARSER_NAMES)):
        lazily(f"{__name__}.arguments:resolve_parsers")(parsed)
    return parsed


def _get_parser(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    composed = original(*args, **kwargs)
    if not _uses_plugin(composed):
        return composed
    seams.HOST.check()
    return lazily(f"{__name__}.parser:specialise")(composed)


def _create_online_renderer(original: Callable[..., None], online: Any, *args: Any, **kwargs: Any) -> None:
    original(online, *args, **kwargs)
    if _uses_plugin(online.parser):
        lazily(f"{__name__}.activation:activate")(online, kwargs)


def _uses_plugin(composed: Any) -> bool:
    halves = (composed.tool_parser_cls, composed.reasoning_parser_cls) if composed else ()
    return any(half and half.__module__.startswith(__name__) for half in halves)
