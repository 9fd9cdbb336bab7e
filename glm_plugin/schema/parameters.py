"""A tool's parameters, read once for each distinct schema."""

import json
from copy import copy
from dataclasses import replace
from hashlib import blake2b

from pydantic_core import from_json, to_json

from glm_plugin.cache import SizedCache
from glm_plugin.schema.budget import Budget
from glm_plugin.schema.keywords import Schema
from glm_plugin.schema.limits import too_deep
from glm_plugin.schema.nodes import ANYTHING, Node, Shape
from glm_plugin.schema.reader import Reader
from glm_plugin.schema.relaxation import WHOLE_SCHEMA, Relaxation
from glm_plugin.schema.resolver import Resolver
from glm_plugin.schema.signature import Signature
from glm_plugin.wire import CALL_MARKERS

_NO_ARGUMENTS: Schema = {"type": "object", "additionalProperties": False}
# Reading a schema may take this much by its own right. Real tools use about a seventh of it.
_STEPS_FOR_A_SCHEMA = 300
_BYTES_FOR_A_STEP = 4


class Parameters:
    """One schema, read and resolved. It has its own copy, and never changes."""

    def __init__(self, source: bytes, strict: bool, counted_size: int, extra_steps: int) -> None:
        self.source = source
        self.counted_size = counted_size
        """The bytes for which it gets a share of each budget."""
        settings = f"{strict:d} {counted_size:x} {extra_steps:x}".encode()
        self.digest = blake2b(source, digest_size=16, person=settings).digest()
        """Equal for parameters that were read alike."""
        self._relaxed: list[Relaxation] = []
        steps = _STEPS_FOR_A_SCHEMA + counted_size // _BYTES_FOR_A_STEP + extra_steps
        # Each stage has its own steps, so that all that was read can also be resolved.
        for_reading, for_resolving = Budget(steps), Budget(steps)
        reader = Reader(self._document(_decode(source)), strict, for_reading)
        self.root = self._resolve(reader, Resolver(strict, for_resolving))
        shapes = [shape for shape in self.root.shapes if "object" in shape.types]
        self.signature = Signature([self._without_unspellable_keys(shape) for shape in shapes])

        self.relaxed = tuple(dict.fromkeys(reader.relaxed + self._relaxed))
        self.fault = next((relaxation for relaxation in self.relaxed if relaxation.is_malformed), None)
        self.has_references = reader.has_references
        self.steps = max(for_reading.spent, for_resolving.spent)
        self.ran_out = for_reading.ran_out or for_resolving.ran_out
        self.memory = self._estimate_memory(reader)

    def _document(self, schema: object) -> Schema:
        if isinstance(schema, dict) or schema is None:
            return schema or _NO_ARGUMENTS
        self._fault(WHOLE_SCHEMA, f"must be a JSON Schema object, not {schema!r:.80}")
        return {"type": "object"}

    def _resolve(self, reader: Reader, resolver: Resolver) -> Node:
        """The root, which is made to take an object if it does not."""
        root = resolver.resolve(reader.root)
        if not _takes_objects(root):
            self._fault("type", 'must describe an object. Give the parameters "type": "object"')
            as_object = copy(reader.root)
            as_object.types, as_object.listed = frozenset({"object"}), {}
            root = resolver.resolve(as_object)
        self._relaxed += resolver.relaxed
        return root if _takes_objects(root) else ANYTHING

    def _without_unspellable_keys(self, shape: Shape) -> Shape:
        unspellable = [key for key in shape.properties if holds_marker(key)]
        if not unspellable:
            return shape
        self._fault("properties", f"has the key {unspellable[0][:80]!r}, which {HOLDS_MARKER}")
        properties = {key: node for key, node in shape.properties.items() if not holds_marker(key)}
        return replace(shape, properties=properties, required=shape.required.difference(unspellable))

    def _fault(self, keyword: str, reason: str) -> None:
        self._relaxed.append(Relaxation("", keyword, reason, is_malformed=True))

    def _estimate_memory(self, reader: Reader) -> int:
        """An upper bound in bytes, with room for the fields that responses will ask for."""
        json_values = sum(map(self.source.count, (b",", b"[", b"{")))
        paths = sum([len(part.path) for part in reader.parts])
        field_size = 1000 + (3000 if b'"enum"' in self.source or b'"const"' in self.source else 0)
        return (
            2000
            + 5 * len(self.source)
            + 4 * paths
            + 250 * json_values
            + 80 * self.steps
            + 600 * len(self.relaxed)
            + field_size * len(self.signature.keys)
        )


HOLDS_MARKER = "holds one of GLM's call markers, so no call could spell it. Rename it"


def holds_marker(text: str) -> bool:
    return "<" in text and any(marker in text for marker in CALL_MARKERS)


def _takes_objects(node: Node) -> bool:
    return any("object" in shape.types for shape in node.shapes)


CACHE_BYTES = 48 * 1024 * 1024
_cache: SizedCache[tuple[bytes, bool, int, int], Parameters] = SizedCache(CACHE_BYTES)


def read_parameters(source: bytes, strict: bool, most_counted: int, extra_steps: int = 0) -> Parameters:
    """`source` is from `encode`. Raises `SchemaError` only for a schema that nests too deeply."""
    key = source, strict, min(len(source), most_counted), extra_steps
    parameters = _cache.get(key)
    if parameters is None:
        parameters = Parameters(*key)
        _cache.put(key, parameters, parameters.memory)
    return parameters


def encode(schema: object) -> bytes:
    """The schema as JSON, by which it is measured and cached."""
    try:
        return to_json(schema)
    except ValueError:  # It nests very deeply, or holds a lone surrogate or an object that is no JSON.
        pass
    try:
        return json.dumps(schema, separators=(",", ":"), skipkeys=True, default=repr).encode()
    except (ValueError, RecursionError):
        raise too_deep() from None


def _decode(source: bytes) -> object:
    try:
        return from_json(source)
    except ValueError:
        pass
    try:
        # Only Python's own decoder takes a lone surrogate, but only pydantic's bounds the depth.
        from_json(source.replace(b"\\ud", b"\\u0"))
        return json.loads(source)
    except ValueError:
        raise too_deep() from None
