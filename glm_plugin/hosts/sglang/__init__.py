"""sglang's entry point. It runs in every process, for every model, so it only sets tripwires."""

from collections.abc import Callable
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from glm_plugin.hosts.patching import Seam, after_import, is_first, lazily
from glm_plugin.hosts.sglang import seams


def register() -> None:
    if not is_first("register with sglang"):
        return
    if seams.HOST.rust_warning():  # The operator chose Rust, and gets it as it is.
        seams.AUTO_PARSERS.wrap(lazily(f"{__name__}.detection:warn_of_rust"))
        return
    after_import(seams.REMOVED_CHOICES.module, _accept_glm45)
    # The command line takes its choices from these lists until the registries are imported.
    after_import(
        "sglang.srt.function_call.parser_names", lambda names: names.TOOL_CALL_PARSER_NAMES.append("glm45")
    )
    after_import(
        "sglang.srt.parser.reasoning_parser_names", lambda names: names.REASONING_PARSER_NAMES.append("glm47")
    )
    _register(seams.TOOL_PARSERS, seams.TOOL_PARSER_NAMES, "tool_detector:GlmToolDetector")
    _register(
        seams.REASONING_PARSERS, seams.REASONING_PARSER_NAMES, "reasoning_detector:GlmReasoningDetector"
    )
    seams.REASONING_PARSER.wrap(_create_reasoning_parser)
    seams.AUTO_PARSERS.wrap(lazily(f"{__name__}.detection:resolve_auto_parsers"))
    seams.MATCH_RULES.wrap(lazily(f"{__name__}.detection:match_rules"))
    seams.REASONING_MODE.wrap(lazily(f"{__name__}.detection:detect_reasoning_pattern"))
    seams.SERVING.wrap(_create_serving)


def _accept_glm45(choices: ModuleType) -> None:
    getattr(choices, "REMOVED_CHOICES", {}).get("tool_call_parser", {}).pop("glm45", None)


class _Registry(dict[str, Any]):
    """sglang's table of detectors, in which ours are imported when one is first looked up."""

    def __init__(self, stock: dict[str, Any], names: tuple[str, ...], target: str) -> None:
        super().__init__(stock | dict.fromkeys(names, target))
        self.stock = stock

    def __getitem__(self, name: str) -> Any:
        detector = super().__getitem__(name)
        if isinstance(detector, str):
            detector = self[name] = resolve_name(detector)
        return detector

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def _register(registry: Seam, names: tuple[str, ...], target: str) -> None:
    def replace(module: ModuleType) -> None:
        if not registry.problem():
            owner, table = registry.path.split(".")
            setattr(
                getattr(module, owner), table, _Registry(registry.resolve(), names, f"{__name__}.{target}")
            )

    after_import(registry.module, replace)


def _create_reasoning_parser(original: Callable[..., None], parser: Any, *args: Any, **kwargs: Any) -> None:
    original(parser, *args, **kwargs)
    if hasattr(parser.detector, "glm_request"):
        parser.detector.glm_request = args[3] if len(args) > 3 else kwargs.get("request")


def _create_serving(
    original: Callable[..., None], serving: Any, tokenizer_manager: Any, *args: Any, **kwargs: Any
) -> None:
    is_ours = seams.uses_plugin(*map(tokenizer_manager.config_value, seams.PARSER_FLAGS))
    if is_ours and lazily(f"{__name__}.detection:is_sglangs_own_choice")(
        tokenizer_manager.server_args, tokenizer_manager.tokenizer
    ):
        is_ours = False
        for registry in (seams.TOOL_PARSERS.resolve(), seams.REASONING_PARSERS.resolve()):
            registry.update(registry.stock)
    original(serving, tokenizer_manager, *args, **kwargs)
    if is_ours:
        seams.HOST.check()
        lazily(f"{__name__}.activation:activate")(serving)
