"""Telling the detectors why an output ended, which sglang knows only in its serving layer."""

from typing import Any

from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat

from glm_plugin.hosts.exchange import exchange_of
from glm_plugin.hosts.reporting import NATURAL_END, Ending
from glm_plugin.hosts.unfinished import has_unfinished_call
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import STOPS


class NotesEndings(OpenAIServingChat):
    """Each method runs just before the detectors get the last text of a choice."""

    glm_vocabulary: Vocabulary

    def _generate_stream_content(self, **step: Any) -> Any:
        if step["finish_reason_type"] and (exchange := exchange_of(request := step["request"])):
            details = step["content"]["meta_info"]
            exchange.request_id = details["id"]
            exchange.ending = self._ending(details["finish_reason"], request)
        return super()._generate_stream_content(**step)

    def _settle_response_template_stop(self, text: str, finish_reason: Any, request: Any, output: str) -> Any:
        if finish_reason and (exchange := exchange_of(request)):
            exchange.ending = self._ending(finish_reason, request)
        return super()._settle_response_template_stop(text, finish_reason, request, output)

    def _build_chat_response(self, request: Any, ret: list[Any], *args: Any, **kwargs: Any) -> Any:
        if exchange := exchange_of(request):
            exchange.request_id = ret[0]["meta_info"]["id"]
        # sglang overwrites these with `tool_calls` wherever there is a call, finished or not.
        reasons = [dict(item["meta_info"]["finish_reason"] or {}) for item in ret]
        response = super()._build_chat_response(request, ret, *args, **kwargs)
        for choice, reason in zip(getattr(response, "choices", ()), reasons, strict=False):
            is_stopped = reason.get("type") == "stop" and self._ending(reason, request).cut
            if is_stopped and has_unfinished_call(choice):
                choice.finish_reason, choice.matched_stop = "stop", reason["matched"]
        return response

    def _ending(self, finish_reason: dict[str, Any], request: Any) -> Ending:
        if finish_reason["type"] != "stop":
            return Ending(cut=True)
        matched: Any = finish_reason.get("matched")
        if matched in (getattr(request, "stop_token_ids", None) or ()):
            matched = self.glm_vocabulary.decode([matched])
        # Some clients list the stop tokens themselves, and the model still ends its turn with those.
        if not isinstance(matched, str) or matched in STOPS:
            return NATURAL_END
        return Ending(cut=True, stop_string="" if getattr(request, "no_stop_trim", False) else matched)
