"""Markers that someone typed, such as `<|image|>` in a source file, tokenized as the text that they are.

The Rust frontend does so for every added token. Python tokenizes the finished prompt, where an image
would bind to the first `<|image|>`, whoever wrote it. So each typed marker is broken before the template
runs, by a separator after its first character. A tokenizer looks for added tokens before it normalizes, so
a copy whose normalizer drops the separator then spells the marker in ordinary tokens.
"""

import copy
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from tokenizers import normalizers

from glm_plugin.wire import MARKERS

# Unicode reserves these noncharacters for a program's internal use.
_SEPARATOR = "\ufdd0\ufdef\ufdd0"


def render_with_typed_markers(
    render: Callable[..., Any], tokenizer: Any, conversation: Any, tools: Any
) -> Any:
    """The prompt's token ids if a marker was typed, and otherwise just what `render(conversation)` gives."""
    spelling = _spelling_of(tokenizer)
    broken = [spelling.break_in_message(message) for message in conversation], spelling.break_markers(tools)
    if broken == (conversation, tools):
        return render(conversation)
    return spelling.encode(render(broken[0], tools=broken[1], tokenize=False))


class _Spelling:
    def __init__(self, tokenizer: Any) -> None:
        added = set(tokenizer.get_added_vocab())
        self._any_marker = _pattern(added)
        self._foreign_marker = _pattern(added - set(MARKERS))
        self._tokenizer = tokenizer
        self._dropping_copy: Any = None

    def break_in_message(self, message: Mapping[str, Any]) -> dict[str, Any]:
        """An assistant's content keeps the format's own markers, which the template and a prefill rely on."""
        in_content = self._foreign_marker if message["role"] == "assistant" else self._any_marker
        return {
            key: self.break_markers(value, in_content if key == "content" else None)
            for key, value in message.items()
        }

    def break_markers(self, value: Any, marker: re.Pattern[str] | None = None) -> Any:
        if isinstance(value, str):
            return (marker or self._any_marker).sub(
                lambda found: found[0][0] + _SEPARATOR + found[0][1:], value
            )
        if isinstance(value, list):
            return [self.break_markers(item, marker) for item in value]
        if isinstance(value, dict):
            return {
                self.break_markers(key, marker): self.break_markers(item, marker)
                for key, item in value.items()
            }
        return value

    def encode(self, prompt: str) -> list[int]:
        if self._dropping_copy is None:
            backend = copy.deepcopy(self._tokenizer.backend_tokenizer)
            steps = [normalizers.Replace(_SEPARATOR, ""), backend.normalizer]
            backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
            backend.no_truncation()
            backend.no_padding()
            self._dropping_copy = backend
        # Unlike `encode`, this lets other threads run.
        [encoding] = self._dropping_copy.encode_batch_fast([prompt], add_special_tokens=False)
        return list(encoding.ids)


_spelling_of = lru_cache(maxsize=4)(_Spelling)


def _pattern(markers: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(markers))))
