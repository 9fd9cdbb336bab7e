"""A tool's parameters, read once for each distinct schema."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from hashlib import blake2b

from pydantic_core import from_json, to_json

from glm_plugin.cache import SizedCache
from glm_plugin.schema.check import check_schema
from glm_plugin.schema.fields import Field
from glm_plugin.schema.keywords import Schema
from glm_plugin.schema.limits import MAX_SCHEMA_BYTES, SchemaError, too_deep
from glm_plugin.schema.nodes import ANYTHING, Node, Resolver, Shape
from glm_plugin.schema.order import reorder
from glm_plugin.schema.references import References
from glm_plugin.wire import CALL_MARKERS

_NO_ARGUMENTS: Schema = {"type": "object", "additionalProperties": False}
_UNTYPED = Field([ANYTHING])


class Signature:
    """The argument lists that a call may follow: one, unless the parameters are a union."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        self.keys = {key: None for shape in shapes for key in shape.properties}
        self._fields: dict[str, Field] = {}

    @cached_property
    def is_open(self) -> bool:
        return any(shape.extra or shape.key_patterns for shape in self.shapes)

    def field(self, key: str) -> Field:
        field = self._fields.get(key)
        if field is None:
            declaring = (s for s in self.shapes if key in s.properties or s.extra or s.key_patterns)
            try:
                nodes = [node for shape in declaring if (node := _member(shape, key)).shapes]
                field = Field(nodes) if nodes else _UNTYPED
            except SchemaError:  # Keys that match many patterns used up the resolver's budget.
                field = _UNTYPED
            if key in self.keys:
                self._fields[key] = field
        return field

    def is_satisfied_by(self, written: Collection[str]) -> bool:
        return any(all(key in written for key in shape.required) for shape in self.shapes)

    def narrowed(self, key: str, text: str) -> "Signature":
        """The argument lists that remain once `key` has a value with this text."""
        if key not in self.keys:
            return self
        value = json.loads(self.field(key).encode(text)[0])
        shapes = [
            shape
            for shape in self.shapes
            if (shape.properties[key].accepts(value, 1) if key in shape.properties else shape.extra)
        ]
        return Signature(shapes) if 0 < len(shapes) < len(self.shapes) else self


def _member(shape: Shape, key: str) -> Node:
    return shape.properties.get(key) or shape.member(key)


UNDECLARED = Signature(ANYTHING.shapes)


class Parameters:
    """One checked schema. It works on its own copy, so a client's later edits cannot reach it."""

    def __init__(self, source: bytes, strict: bool) -> None:
        try:
            schema = from_json(source)
        except ValueError:
            raise too_deep() from None
        if schema is not None and not isinstance(schema, dict):
            raise SchemaError(f"parameters must be a JSON Schema object, not {schema!r:.80}.")
        self.source = source
        self.digest = blake2b(source, digest_size=16, person=b"strict" if strict else b"").digest()
        self._schema: Schema | None = schema
        document = schema or _NO_ARGUMENTS
        references = References(document)
        check_schema(document, references)
        self.root = Resolver(references, strict).node(document)
        shapes = [shape for shape in self.root.shapes if "object" in shape.types]
        if not shapes:
            raise SchemaError('parameters must describe an object. Give them "type": "object".')
        self.signature = Signature(shapes)
        for key in self.signature.keys:
            if "<" in key and any(marker in key for marker in CALL_MARKERS):
                raise SchemaError(f"property {key[:80]!r} holds one of GLM's call markers. Rename it.")
        # Resolved now, so that a limit is met while the request can still be refused.
        for shape in shapes:
            for node in shape.member_nodes:
                _ = node.shapes

    @cached_property
    def ordered(self) -> Schema | None:
        """The schema for the prompt. Requests share it, so it must not be edited."""
        return self._schema and reorder(self._schema)


# A resolved schema takes about 30 times the memory of its text.
_cache: SizedCache[tuple[bytes, bool], Parameters] = SizedCache(2 * 1024 * 1024)
_ENTRY_OVERHEAD = 200


def read_parameters(schema: object, strict: bool) -> Parameters:
    try:
        source = to_json(schema)
    except ValueError as error:
        raise (
            too_deep() if "depth" in str(error) else SchemaError(f"the schema is not JSON: {error}")
        ) from None
    if len(source) > MAX_SCHEMA_BYTES:
        raise SchemaError(f"the schema has {len(source)} bytes; the limit is {MAX_SCHEMA_BYTES}. Shorten it.")
    key = source, strict
    return _cache.get(key) or _cache.put(key, Parameters(source, strict), len(source) + _ENTRY_OVERHEAD)
