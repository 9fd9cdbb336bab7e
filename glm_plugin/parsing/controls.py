"""GLM's control tokens, which mean something to the model and nothing to a reader of its answer.

A host must decode with special tokens kept, because a value may hold one as data. Where the host
then leaves them in the text, the parser takes them out of reasoning and content.
"""

import re

from glm_plugin.wire import ROLES, STOPS

_MEDIA = ("image", "video", "audio", "transcription")
# The tokenizer also marks `/nothink` as special. It stays, since it is an ordinary word in prose.
CONTROLS = (
    *dict.fromkeys((*STOPS, *ROLES)),
    *("[MASK]", "[gMASK]", "[sMASK]", "<sop>", "<eop>"),
    *(f"<|{edge}_of_{medium}|>" for medium in _MEDIA for edge in ("begin", "end")),
    *("<|code_prefix|>", "<|code_middle|>", "<|code_suffix|>"),
)
ANY_CONTROL = re.compile("|".join(map(re.escape, CONTROLS)))
