"""Finding a model's chat template without a host, in the order that transformers looks."""

import json
import os
from pathlib import Path

MAX_TEMPLATE_BYTES = 1024 * 1024
_MAX_CONFIG_BYTES = 64 * 1024 * 1024
# With either set, the host takes its models from ModelScope, and Hugging Face may be out of reach.
_MODELSCOPE_SWITCHES = ("VLLM_USE_MODELSCOPE", "SGLANG_USE_MODELSCOPE")
_FILES = (
    "additional_chat_templates/tool_use.jinja",
    "chat_template.jinja",
    "tokenizer_config.json",
    "chat_template.json",
)


class TemplateNotFoundError(OSError):
    """There is no readable chat template at the given place."""


def load_template(model: str, revision: str | None = None, token: str | bool | None = None) -> str:
    """The template in a file, a model folder or a hub repository."""
    is_file = os.path.exists(model) and not os.path.isdir(model)
    failure = TemplateNotFoundError(f"{model} has no chat template. Pass the template file instead.")
    for name in [""] if is_file else _FILES:
        try:
            path = Path(model) if is_file else model_file(model, name, revision, token)
        except TemplateNotFoundError as error:
            # Offline or behind a mirror, a file that the model lacks fails like a model that is not there.
            failure = error
            continue
        if path is not None and (template := _read(path)):
            return template
    raise failure


def model_file(model: str, name: str, revision: str | None, token: str | bool | None = None) -> Path | None:
    """A file of a model folder or a hub repository, or None if the model has no such file."""
    if os.path.isdir(model):
        path = Path(model, name)
        return path if path.is_file() else None
    if "://" in model:
        raise TemplateNotFoundError(
            f"{model} is in a store that only the host reads. Pass a copy of its template or of its folder."
        )
    if any(os.environ.get(switch, "").strip().lower() in ("1", "true") for switch in _MODELSCOPE_SWITCHES):
        return _modelscope_file(model, name, revision)
    return _hugging_face_file(model, name, revision, token)


def _modelscope_file(model: str, name: str, revision: str | None) -> Path:
    from huggingface_hub import constants  # vLLM applies its offline switch to ModelScope too.

    try:
        from modelscope.hub.file_download import model_file_download

        return Path(model_file_download(model, name, revision, local_files_only=constants.HF_HUB_OFFLINE))
    except Exception as error:  # Its releases share no class for a missing file.
        raise _not_served(model, "ModelScope", error) from error


def _hugging_face_file(model: str, name: str, revision: str | None, token: str | bool | None) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(model, name, revision=revision, token=token))
    except errors.HFValidationError:
        raise TemplateNotFoundError(f"{model} is not a file, a folder or a hub id.") from None
    except Exception as error:  # Each major release of the hub client raises another library's errors.
        if isinstance(error, errors.EntryNotFoundError) and not isinstance(
            error, errors.LocalEntryNotFoundError
        ):
            return None
        raise _not_served(model, "the hub", error) from error


def _not_served(model: str, hub: str, error: Exception) -> TemplateNotFoundError:
    cause = str(error).strip().partition("\n")[0]
    return TemplateNotFoundError(f"{model} is no file or folder, and {hub} does not serve it: {cause}")


def _read(path: Path) -> str | None:
    is_config = path.suffix == ".json"
    try:
        if path.stat().st_size > (_MAX_CONFIG_BYTES if is_config else MAX_TEMPLATE_BYTES):
            raise ValueError("the file is too large to be a chat template")
        text = path.read_text(encoding="utf-8-sig")
        config = json.loads(text) if is_config else {"chat_template": text}
    except (OSError, ValueError, RecursionError) as error:
        raise TemplateNotFoundError(f"cannot read {path}: {error}") from error
    template = config.get("chat_template") if isinstance(config, dict) else None
    if isinstance(template, list):
        template = {entry.get("name"): entry.get("template") for entry in template if isinstance(entry, dict)}
    if isinstance(template, dict):
        template = template.get("tool_use") or template.get("default")
    return template if isinstance(template, str) and template.strip() else None
