"""vLLM's entry point. It runs in every process, for every model, so it only sets tripwires."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from glm_plugin.hosts.patching import after_import, is_first, lazily
from glm_plugin.hosts.vllm import launch, seams


def register() -> None:
    if not is_first("register with vLLM"):
        return
    after_import("vllm.tool_parsers", _register_tool_parser)
    after_import("vllm.reasoning", _register_reasoning_parser)
    launch.note_loading()
    seams.PARSE_ARGS.wrap(launch.parse_args)
    seams.REASONING_FLAG.wrap(launch.parse_reasoning_flag)
    seams.GRAMMAR_MANAGER.wrap(lazily(f"{__name__}.engine:create_grammar_manager"))
    after_import(seams.FLASH_PROCESSOR.module, lazily(f"{__name__}.flash:serve_media"))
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
        lazily(f"{__name__}.fingerprint:add_plugin_to_fingerprint")()
        if _is_ours(online.parser.reasoning_parser_cls):
            lazily(f"{__name__}.engine:ask_engines_for_reasoner")()


def _uses_plugin(composed: Any) -> bool:
    return bool(composed) and (_is_ours(composed.tool_parser_cls) or _is_ours(composed.reasoning_parser_cls))


def _is_ours(half: type | None) -> bool:
    return half is not None and half.__module__.startswith(__name__)
