"""The reasoning half. The engine process asks it, at every step, whether the grammar applies yet."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from vllm.reasoning import ReasoningParser

from glm_plugin.hosts.vllm.deltas import delta_of
from glm_plugin.hosts.vllm.request import COVERS_REASONING
from glm_plugin.parsing.events import Content, Reasoning
from glm_plugin.parsing.prompt import start_of_ids
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from glm_plugin.template.profile import UNKNOWN, profile_template
from glm_plugin.vocabulary import vocabulary_of
from glm_plugin.wire import CALL, THINK, THINK_END, Start


class ReasoningEnd(NamedTuple):
    offset: int
    implicit: bool


class GlmReasoningParser(ReasoningParser):
    engine_based_streaming = True
    reasoning_start_str = THINK
    reasoning_end_str = THINK_END

    def __init__(self, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, *args, **kwargs)
        self._vocabulary = vocabulary_of(tokenizer)
        if THINK_END not in self._vocabulary.ids:
            raise ValueError(
                f"the tokenizer has no {THINK_END} token, so the engine could not end the reasoning"
            )
        self._closer = self._vocabulary.ids[THINK_END]
        self._call = self._vocabulary.ids.get(CALL)
        self._options = kwargs.get("chat_template_kwargs") or {}
        self._start: Start | None = None
        self._splitter: ReasoningSplitter | None = None
        self._counted = 0
        self._openers: list[int] = []
        self._is_closed = False

    @property
    def start(self) -> Start:
        """Only a derender request can come without its prompt. Then the template has to tell."""
        if self._start is not None:
            return self._start
        source = getattr(self.model_tokenizer, "chat_template", None)
        profile = profile_template(source) if isinstance(source, str) else UNKNOWN
        if profile.can_disable_thinking and self._options.get("enable_thinking") is False:
            return Start.ANSWER
        return Start.UNDECIDED if profile.is_glm and not profile.opens_think else Start.REASONING

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        self._start = start_of_ids(prompt_token_ids, self._vocabulary)

    def follow(self, splitter: ReasoningSplitter) -> ReasoningSplitter:
        """Count the tokens of a new response, which `splitter` reads."""
        self._splitter = splitter
        self._counted, self._openers, self._is_closed = 0, [], False
        return splitter

    def is_reasoning_end(self, input_ids: Sequence[int]) -> bool:
        """The engine applies the request's grammar from the first token if this is true of the prompt."""
        is_covered = self._options.get(COVERS_REASONING) is True
        return is_covered or not start_of_ids(input_ids, self._vocabulary).may_reason

    def is_reasoning_end_streaming(self, input_ids: Sequence[int], delta_ids: Iterable[int]) -> bool:
        return self._closer in delta_ids

    @property
    def reasoning_end_token_ids(self) -> frozenset[int]:
        return self.implicit_reasoning_end_token_ids | {self._closer}

    @property
    def implicit_reasoning_end_token_ids(self) -> frozenset[int]:
        return frozenset(() if self._call is None else (self._call,))

    def find_reasoning_end(self, token_ids: Sequence[int]) -> ReasoningEnd:
        for offset, token in enumerate(token_ids):
            if token == self._closer or token == self._call:
                return ReasoningEnd(offset, token == self._call)
        return ReasoningEnd(len(token_ids), False)

    def count_reasoning_tokens(self, token_ids: Sequence[int]) -> int:
        """Continuous usage asks at every step, with all the ids, so only new ones are looked at."""
        if not self.start.may_reason:
            return 0
        head, opener = list(token_ids[:3]), self._vocabulary.ids.get(THINK, -1)
        if opener not in head and self.start is Start.UNDECIDED:
            return 0
        if not self._is_closed:
            new = list(token_ids[self._counted :])
            if self._closer in new:
                new = new[: new.index(self._closer)]
                self._is_closed = True
            if self._call in new:
                self._openers += [at for at, token in enumerate(new, self._counted) if token == self._call]
            self._counted += len(new)
        end, splitter = self._counted, self._splitter
        if splitter and splitter.may_end_in_calls and splitter.openers < len(self._openers):
            end = self._openers[splitter.openers]
        elif not self._is_closed and end and token_ids[-1] in self._vocabulary.stops:
            end -= 1
        return max(0, end - (head.index(opener) + 1 if opener in head else 0))

    # The rest serves beside another family's tool parser. With its own, `GlmParser` drives the splitter.

    def extract_reasoning(self, model_output: str, request: Any) -> tuple[str | None, str | None]:
        reasoning, answer = self._new_splitter().feed(model_output, final=True)
        return reasoning or None, answer or None

    def extract_reasoning_streaming(
        self, previous_text: str, current_text: str, delta_text: str, *_: Any, **__: Any
    ) -> Any:
        return self._split(delta_text, final=False)

    def finish_streaming(self) -> Any:
        return self._split("", final=True)

    def has_engine_confirmed_reasoning_end(self) -> bool:
        return self._splitter is not None and self._splitter.is_done

    def extract_content_ids(self, input_ids: list[int]) -> list[int]:
        return input_ids[input_ids.index(self._closer) + 1 :] if self._closer in input_ids else input_ids

    def _new_splitter(self) -> ReasoningSplitter:
        return self.follow(ReasoningSplitter(self.start, Toolset()))

    def _split(self, text: str, final: bool) -> Any:
        reasoning, answer = (self._splitter or self._new_splitter()).feed(text, final)
        return delta_of([Reasoning(reasoning), Content(answer)])
