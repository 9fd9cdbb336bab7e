"""The names in sglang that only some deployments need, and why."""

from glm_plugin.hosts.patching import Seam

# The parsers are settled before any tokenizer is loaded, and only sglang knows all its model stores.
LOAD_TOKENIZER = Seam(
    "sglang.srt.hf_transformers",
    "get_tokenizer",
    "telling GLM from other families",
    ("tokenizer_mode", "trust_remote_code", "tokenizer_backend"),
    is_required=False,
)
