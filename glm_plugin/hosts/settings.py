"""The plugin's two switches."""

import os
from functools import cache

from pydantic import BaseModel, Field, ValidationError


class Settings(BaseModel):
    reorder: bool = Field(default=True, alias="GLM_PLUGIN_REORDER")
    default_grammar: bool = Field(default=True, alias="GLM_PLUGIN_DEFAULT_GRAMMAR")


@cache
def settings() -> Settings:
    try:
        return Settings.model_validate({name: value for name, value in os.environ.items() if value})
    except ValidationError as error:
        fault = error.errors()[0]
        raise SystemExit(f"glm-plugin: {fault['loc'][0]} must be 0 or 1, not {fault['input']!r}.") from None
