"""An engine and a frontend that were started apart, so that only one of them may know of the plugin.

The grammar waits for the end of the reasoning, which the engine's reasoning parser finds. A headless
engine has its own command line, and lacks that parser if the frontend's tool flag only implied it. So the
frontend marks its requests. Every model's engine imports this.
"""

from collections.abc import Callable
from typing import Any

from glm_plugin.hosts.patching import extend, is_first, lazily
from glm_plugin.hosts.vllm import launch, seams
from glm_plugin.hosts.vllm.seams import HOST, PARSER_NAMES

# It stands among the template's arguments, since a render response has room for nothing else.
_MARK = "glm_plugin_reasoner"
RAY_LINE = f'callback_config={{"callback_class": "{__package__}.ray_serve.LoadPlugins"}}'


def ask_engines_for_reasoner() -> None:
    """Call in a frontend that has the plugin's reasoning parser."""
    if is_first("mark requests"):
        seams.ADD_REQUEST.wrap(_add_request)
        seams.RENDERED_REASONING.wrap(_rendered_reasoning)


def _add_request(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if arguments := kwargs.get("reasoning_parser_kwargs"):
        marked = {**(arguments.get("chat_template_kwargs") or {}), _MARK: True}
        kwargs["reasoning_parser_kwargs"] = {**arguments, "chat_template_kwargs": marked}
    return original(*args, **kwargs)


def _rendered_reasoning(original: Callable[..., Any], serving: Any, chat_template_kwargs: Any) -> Any:
    return original(serving, {**chat_template_kwargs, _MARK: True})


class _ReasonerOnRequest:
    """For a `StructuredOutputManager` that has no reasoning parser of its own."""

    tokenizer: Any

    def _get_reasoner(self, request: Any) -> Any:
        constrained = request.structured_output_request
        arguments = getattr(constrained, "reasoning_parser_kwargs", None)
        if not arguments or _MARK not in (arguments.get("chat_template_kwargs") or ()):
            return super()._get_reasoner(request)  # type: ignore[misc]
        if constrained.reasoner is None:
            constrained.reasoner = lazily(f"{__package__}.reasoner:GlmReasoningParser")(
                self.tokenizer, **arguments
            )
        return constrained.reasoner


def create_grammar_manager(original: Callable[..., None], manager: Any, vllm_config: Any) -> None:
    original(manager, vllm_config)
    reasoning_parser = vllm_config.structured_outputs_config.reasoning_parser
    if not reasoning_parser:
        extend(manager, _ReasonerOnRequest)
    # Ray Serve LLM hands the engine a placement group, from a frontend in which vLLM loads no plugin.
    is_under_ray = vllm_config.parallel_config.placement_group is not None
    if reasoning_parser in PARSER_NAMES and is_under_ray and not launch.was_loaded_by_parent():
        HOST.warn(
            "this engine's frontend has not loaded the plugin, so the stock parser serves. Under Ray Serve "
            f"LLM, add {RAY_LINE} to the LLMConfig."
        )
