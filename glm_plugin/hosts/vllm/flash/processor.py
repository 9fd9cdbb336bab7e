"""A working media processor in the place of vLLM's stand-in, built on GLM-4V's."""

from collections.abc import Mapping
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.model_executor.models.glm4_1v import Glm4vDummyInputsBuilder, Glm4vMultiModalProcessor
from vllm.models.glm5next.common.model import Glm5NextForConditionalGeneration
from vllm.models.glm5next.common.multimodal import Glm5NextProcessingInfo, Glm5NextProfilingProcessor
from vllm.multimodal import MULTIMODAL_REGISTRY
from vllm.multimodal.parse import VideoProcessorItems


class FlashInfo(Glm5NextProcessingInfo):
    def get_supported_mm_limits(self) -> Mapping[str, int | None]:
        """GLM-4V takes one video, but behind Rust Flash takes several."""
        return {"image": None, "video": None}


class FlashProcessor(Glm4vMultiModalProcessor):
    # Workers then size their memory exactly as they do behind Rust.
    get_dummy_mm_inputs = Glm5NextProfilingProcessor.get_dummy_mm_inputs

    def _apply_hf_processor_main(self, mm_items: Any, *args: Any, **kwargs: Any) -> Any:
        videos = mm_items.get("video")
        for video in videos.get_all() if isinstance(videos, VideoProcessorItems) else ():
            frames, _metadata = video
            if len(frames) == 0:  # The processor would divide by zero.
                raise VLLMValidationError(
                    "A video is shorter than one sampling interval, which is half a second by default, so "
                    "no frame of it was picked. Send a longer clip, or a frame as an image."
                )
        return super()._apply_hf_processor_main(mm_items, *args, **kwargs)


def register_processor() -> None:
    del Glm5NextForConditionalGeneration._processor_factory  # Or every process warns that it is replaced.
    MULTIMODAL_REGISTRY.register_processor(
        FlashProcessor, info=FlashInfo, dummy_inputs=Glm4vDummyInputsBuilder
    )(Glm5NextForConditionalGeneration)
