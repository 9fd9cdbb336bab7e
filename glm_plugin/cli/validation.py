"""Where a call's arguments break their schema, by a validator that shares no logic with the grammar."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from typing import Any, NoReturn

from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from glm_plugin.schema.keywords import BOUNDS, as_number, type_of, types_named

MAX_FAULTS = 10
_Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError]]


def faults_in_arguments(arguments: str, schema: Any) -> list[str]:
    """Each fault names its place, such as `$.items[0]`. `arguments` is JSON text."""
    try:
        value = json.loads(arguments, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return ["arguments are not valid JSON"]
    if not isinstance(value, dict):
        return ["arguments are not a JSON object"]
    try:
        dialect = validators.validator_for(schema or {}, Draft202012Validator)
        # With a registry of its own, the validator fetches no remote reference.
        validator = _lenient(dialect)(schema or {}, registry=Registry())
        errors = [best_match([error]) for error in islice(validator.iter_errors(value), MAX_FAULTS)]
    except Exception as failure:  # A user's schema can be broken in any way.
        return [f"the tool's own schema cannot be checked ({type(failure).__name__})"]
    return [f"arguments break the schema at {error.json_path}: {error.message}" for error in errors]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


@cache
def _lenient(dialect: Any) -> Any:
    """The dialect, with the loose spellings that servers take, such as `"type": "dict"`."""
    keywords = {name: _lenient_keyword(name, check) for name, check in dialect.VALIDATORS.items()}
    return validators.extend(dialect, keywords, type_checker=_LooseTypes())  # type: ignore[no-untyped-call]


def _lenient_keyword(name: str, check: _Keyword) -> _Keyword:
    def lenient(validator: Any, value: Any, instance: Any, schema: Any) -> Iterable[ValidationError]:
        is_unset = value is None and name != "const"
        if is_unset or (instance is None and schema.get("nullable") is True):
            return ()
        if (name == "required" and isinstance(value, bool)) or (name == "properties" and value == []):
            return ()
        keyword: _Keyword = check
        if name == "items" and isinstance(value, list):
            keyword = Draft7Validator.VALIDATORS["items"]
        return keyword(validator, as_number(value) if name in BOUNDS else value, instance, schema)

    return lenient


class _LooseTypes:
    """Stands for jsonschema's `TypeChecker`. A name that means nothing allows any value."""

    def is_type(self, instance: Any, name: str | None) -> bool:
        types = types_named(name or "null")
        return types is None or type_of(instance) in types
