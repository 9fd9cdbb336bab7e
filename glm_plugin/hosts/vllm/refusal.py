"""Tools that the core refuses, as vLLM's 400."""

from collections.abc import Iterator
from contextlib import contextmanager

from vllm.exceptions import VLLMValidationError

from glm_plugin.schema.limits import SchemaError


@contextmanager
def refusing_bad_tools() -> Iterator[None]:
    try:
        yield
    except SchemaError as error:
        raise VLLMValidationError(str(error), parameter="tools") from None
