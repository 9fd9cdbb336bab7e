"""Weightless GLM model folders. They use the real vocabulary and templates where those are at hand."""

import atexit
import hashlib
import json
import lzma
import shutil
import tempfile
from functools import cache
from pathlib import Path

from tests.rig.data import DATA, HAS_DATA, real_template

SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# In id order. The markers are not special, so decoding keeps them.
CONTROLS = """<|endoftext|> [MASK] [gMASK] [sMASK] <sop> <eop> <|system|> <|user|> <|assistant|>
<|observation|> <|begin_of_image|> <|end_of_image|> <|begin_of_video|> <|end_of_video|>
<|begin_of_audio|> <|end_of_audio|> <|begin_of_transcription|> <|end_of_transcription|>
<|code_prefix|> <|code_middle|> <|code_suffix|>"""
MARKERS = """<think> </think> <tool_call> </tool_call> <tool_response> </tool_response> <arg_key>
</arg_key> <arg_value> </arg_value> /nothink <|begin_of_box|> <|end_of_box|> <|image|> <|video|>"""
STOPS = ["<|endoftext|>", "<|user|>", "<|observation|>"]
CONFIG = {
    "architectures": ["Glm4MoeForCausalLM"],
    "model_type": "glm4_moe",
    "dtype": "bfloat16",
    "transformers_version": "5.0.0",
    "max_position_embeddings": 202752,
    "hidden_size": 128,
    "intermediate_size": 256,
    "moe_intermediate_size": 64,
    "head_dim": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "num_hidden_layers": 2,
    "first_k_dense_replace": 1,
    "n_routed_experts": 4,
    "n_shared_experts": 1,
    "num_experts_per_tok": 2,
}
FLASH_TOKENS = {
    "image_token_id": "<|image|>",
    "video_token_id": "<|video|>",
    "image_start_token_id": "<|begin_of_image|>",
    "image_end_token_id": "<|end_of_image|>",
    "video_start_token_id": "<|begin_of_video|>",
    "video_end_token_id": "<|end_of_video|>",
}
# Stock sglang takes a GLM-5.3 template that mentions the switch for another model's.
MISLEADING_COMMENT = "{#- enable_thinking is not supported -#}"


def stand_in_template(version):
    body = Path(__file__).with_name("stand_in.jinja").read_text(encoding="utf-8")
    return f'{{%- set version = "{version}" -%}}{body}'


def template(version):
    """For GLM `4.6`, `4.7` or `5.3`."""
    if not HAS_DATA:
        return stand_in_template(version)
    return (
        MISLEADING_COMMENT + real_template("glm-5.3-flash")
        if version == "5.3"
        else real_template(f"glm-{version}")
    )


@cache
def tokenizer():
    from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast
    from transformers.convert_slow_tokenizer import TikTokenConverter

    if HAS_DATA:
        with tempfile.NamedTemporaryFile(suffix=".tiktoken") as ranks:
            ranks.write(lzma.decompress((DATA / "glm4.tiktoken.xz").read_bytes()))
            ranks.flush()
            backend = TikTokenConverter(vocab_file=ranks.name, pattern=SPLIT).converted()
    else:
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        backend = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
    backend.add_tokens([AddedToken(text, special=True, normalized=False) for text in CONTROLS.split()])
    backend.add_tokens(
        [AddedToken(text, special=text == "/nothink", normalized=False) for text in MARKERS.split()]
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=STOPS[0], pad_token=STOPS[0])


def vocabulary_size():
    return -(-len(tokenizer()) // 256) * 256


def _new_folder():
    folder = Path(tempfile.mkdtemp(prefix="glm-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def model_folder(chat_template):
    folder = _new_folder()
    tokenizer().save_pretrained(folder)
    stops = tokenizer().convert_tokens_to_ids(STOPS)
    config = {**CONFIG, "vocab_size": vocabulary_size(), "eos_token_id": stops, "pad_token_id": stops[0]}
    (folder / "chat_template.jinja").write_text(chat_template, encoding="utf-8")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": stops}))
    return folder


def put_in_hub_cache(cache_folder, hub_id, chat_template, revision="main"):
    """Store a model as Hugging Face's client would have, under the folder that HF_HUB_CACHE names."""
    repository = cache_folder / ("models--" + hub_id.replace("/", "--"))
    commit = hashlib.sha1(revision.encode()).hexdigest()
    shutil.copytree(model_folder(chat_template), repository / "snapshots" / commit)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / revision).write_text(commit)


@cache
def glm53_folder(chat_template):
    """With the architecture of GLM-5 to 5.3, for which sglang may replace the template by Python code."""
    from transformers import GlmMoeDsaConfig

    folder, text = _copy_for_another_architecture(chat_template)
    GlmMoeDsaConfig(architectures=["GlmMoeDsaForCausalLM"], dtype="bfloat16", **text).save_pretrained(folder)
    return folder


def _copy_for_another_architecture(chat_template):
    """A new folder, and the part of its configuration that goes with the tokenizer."""
    folder = shutil.copytree(model_folder(chat_template), _new_folder(), dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_bytes())
    kept = ("vocab_size", "eos_token_id", "pad_token_id", "max_position_embeddings")
    return folder, {"num_hidden_layers": 4} | {key: config[key] for key in kept}


@cache
def flash_folder(chat_template):
    """With the architecture and the media processor of GLM-5.3-Flash."""
    from transformers import Glm5NextConfig, Glm5NextImageProcessor, Glm5NextVideoProcessor

    folder, text = _copy_for_another_architecture(chat_template)
    Glm5NextConfig(
        architectures=["Glm5NextForConditionalGeneration"],
        dtype="bfloat16",
        text_config=text,
        **{key: tokenizer().convert_tokens_to_ids(token) for key, token in FLASH_TOKENS.items()},
    ).save_pretrained(folder)
    processor = {
        "processor_class": "Glm5NextProcessor",
        "image_processor": json.loads(Glm5NextImageProcessor().to_json_string()),
        "video_processor": json.loads(Glm5NextVideoProcessor().to_json_string()),
    }
    (folder / "processor_config.json").write_text(json.dumps(processor))
    return folder
