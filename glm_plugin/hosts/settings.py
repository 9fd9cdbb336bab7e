"""The plugin's settings."""

import os
from functools import cache

from pydantic import BaseModel, Field, ValidationError


class Settings(BaseModel):
    reorder: bool = Field(default=True, alias="GLM_PLUGIN_REORDER")
    default_grammar: bool = Field(default=True, alias="GLM_PLUGIN_DEFAULT_GRAMMAR")
    token_cache_mb: int = Field(default=128, ge=0, alias="GLM_PLUGIN_TOKEN_CACHE_MB")


@cache
def settings() -> Settings:
    try:
        return Settings.model_validate({name: value for name, value in os.environ.items() if value})
    except ValidationError as error:
        fault = error.errors()[0]
        wanted = "0 or 1" if fault["type"] == "bool_parsing" else "a whole number of megabytes, or 0"
        raise SystemExit(f"glm-plugin: {fault['loc'][0]} must be {wanted}, not {fault['input']!r}.") from None
