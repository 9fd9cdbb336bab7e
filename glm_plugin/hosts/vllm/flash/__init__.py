"""GLM-5.3-Flash's images and video on vLLM's Python frontend, reaching the engine as they do from Rust."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from glm_plugin.hosts.patching import lazily
from glm_plugin.hosts.vllm import launch
from glm_plugin.hosts.vllm import seams as seams
from glm_plugin.hosts.vllm.flash.tool_results import in_call_order
from glm_plugin.hosts.vllm.flash.typed_markers import render_with_typed_markers
from glm_plugin.hosts.vllm.seams import HOST

_PROCESSOR_SEAMS = (
    seams.FLASH_PROCESSOR,
    seams.FLASH_STAND_IN,
    seams.FLASH_INFO,
    seams.FLASH_VIDEO_METADATA,
    seams.GLM_4V_PROCESSOR,
    seams.GLM_4V_DUMMIES,
)
_PROMPT_SEAMS = (seams.COLLECT_MEDIA, seams.COLLECT_MEDIA_ASYNC, seams.APPLY_TEMPLATE)


def serve_media(_: ModuleType) -> None:
    """Call once Flash's model is imported. Engines and workers build the processor too, to size memory."""
    if launch.stands_aside():
        return
    needs_processor = _needs_processor()
    faults = [HOST.fault(seam) for seam in _PROMPT_SEAMS + (_PROCESSOR_SEAMS if needs_processor else ())]
    if fault := next(filter(None, faults), None):
        HOST.warn(
            f"{fault} Serve GLM-5.3-Flash with --language-model-only to keep the plugin, or with "
            f"{HOST.rust_variable}=1 to keep images and video."
        )
        return
    if needs_processor:
        lazily(f"{__name__}.processor:register_processor")()
        seams.FLASH_VIDEO_METADATA.wrap(_video_metadata)
    seams.COLLECT_MEDIA.wrap(_collect_media)
    seams.COLLECT_MEDIA_ASYNC.wrap(_collect_media)
    seams.APPLY_TEMPLATE.wrap(_apply_template)


def _needs_processor() -> bool:
    """False where vLLM, or another plugin, has registered one that works."""
    if seams.FLASH_PROCESSOR.problem():
        return True
    processor = seams.FLASH_PROCESSOR.resolve().processor
    is_stand_in = not seams.FLASH_STAND_IN.problem() and processor is seams.FLASH_STAND_IN.resolve()
    return is_stand_in or bool(getattr(processor, "requires_rust_frontend", False))


def _video_metadata(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return original(*args, **kwargs) | {"do_sample_frames": False}


def _is_flash_with_media(model_config: Any) -> bool:
    media = model_config.multimodal_config
    if model_config.hf_config.model_type != "glm5_next" or media is None:
        return False
    return any(media.get_limit_per_prompt(modality) for modality in ("image", "video"))


def _collect_media(
    original: Callable[..., Any], messages: Any, model_config: Any, *args: Any, **kwargs: Any
) -> Any:
    if _is_flash_with_media(model_config):
        messages = in_call_order(messages)
    return original(messages, model_config, *args, **kwargs)


def _apply_template(
    original: Callable[..., Any], model_config: Any, tokenizer: Any, conversation: Any, **options: Any
) -> Any:
    # With the string content format, and for prompt embeddings, vLLM itself writes markers into the text.
    has_parts = any(isinstance(message.get("content"), list) for message in conversation)
    if not (_is_flash_with_media(model_config) and has_parts) or model_config.enable_prompt_embeds:
        return original(model_config, tokenizer, conversation, **options)

    def render(conversation: Any, **changes: Any) -> Any:
        return original(model_config, tokenizer, conversation, **options | changes)

    return render_with_typed_markers(render, tokenizer, conversation, options.get("tools"))
