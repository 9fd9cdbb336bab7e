"""From a client's JSON to `Part`s. What cannot be read is recorded, and read as allowing more.

The metaschema would find fault with too much: draft-07 tuples, `null` for an unset keyword,
`"type": "dict"`. And leaving a faulty keyword out can allow less, not more: without its broken
`properties`, an object with `additionalProperties: false` would take no key at all.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

from glm_plugin.schema.budget import Budget, OverBudgetError
from glm_plugin.schema.keywords import (
    BOUNDS,
    EXCLUSIVE_BOUNDS,
    NEVER_ENFORCED,
    NEVER_ENFORCED_BOUNDS,
    Schema,
    as_number,
    pointer_step,
    types_named,
)
from glm_plugin.schema.limits import MAX_DEPTH, too_deep
from glm_plugin.schema.parts import FALSE, SCALARS, TRUE, UNREAD, Part, Union
from glm_plugin.schema.references import References
from glm_plugin.schema.relaxation import TOO_COSTLY, Relaxation
from glm_plugin.schema.values import Values, can_be_written

MAX_PATH_LENGTH = 512
_STEPS_FOR_A_SUBSCHEMA = 4
_ANNOTATED_TYPE = frozenset({"type", "description", "title", "examples", "default"})
_SAYS_NOTHING = (("uniqueItems", False), ("propertyNames", {"type": "string"}))
_UNWRITABLE = "holds NaN, Infinity or a lone surrogate, which no call can write"


class Reader:
    """Reads each subschema of one document once, from the root outwards and as far as the budget goes."""

    def __init__(self, document: Schema, strict: bool, budget: Budget) -> None:
        self.relaxed: list[Relaxation] = []
        self.has_references = False
        self._strict = strict
        self._budget = budget
        self._cut_short: set[tuple[Part, str]] = set()
        self._references = References(document)
        self._parts: dict[int, Part] = {}
        self._unread: deque[tuple[Part, Schema, int]] = deque()
        self._referring: deque[tuple[Part, Schema]] = deque()
        self._depth = 0

        self.root = self._part(document, "")
        # References come last, so that a subschema gets its path from where it stands.
        while self._unread or self._referring:
            if self._unread:
                part, schema, self._depth = self._unread.popleft()
                self._read(part, schema)
            else:
                self._depth = 0
                self._follow_reference(*self._referring.popleft())

    @property
    def parts(self) -> list[Part]:
        return list(self._parts.values())

    def _part(self, schema: Schema | bool, path: str) -> Part:
        """The part for a subschema. It is filled in later, so that references may form cycles."""
        if isinstance(schema, bool):
            return TRUE if schema else FALSE
        if _ANNOTATED_TYPE.issuperset(schema) and schema.get("default", True) is not None:
            name = schema.get("type")
            if isinstance(name, str) and name in SCALARS:
                return SCALARS[name]
        part = self._parts.get(id(schema))
        if part is None:
            if self._depth > MAX_DEPTH:
                raise too_deep()
            part = self._parts[id(schema)] = Part(path[:MAX_PATH_LENGTH])
            self._unread.append((part, schema, self._depth + 1))
        return part

    def _read(self, part: Part, schema: Schema) -> None:
        for keyword, value in schema.items():
            if keyword == "description" or (value is None and keyword not in ("const", "default")):
                continue
            if read := _CONSTRAINTS.get(keyword):
                part.has_constraints = True
                read(self, part, keyword, value)
            elif read := _OTHER_KEYWORDS.get(keyword):
                read(self, part, keyword, value)
            is_unenforced = keyword in NEVER_ENFORCED or (self._strict and keyword in NEVER_ENFORCED_BOUNDS)
            if is_unenforced and (keyword, value) not in _SAYS_NOTHING:
                part.unenforced, part.has_constraints = (*part.unenforced, keyword), True
        if schema.get("$ref") is not None:
            self._referring.append((part, schema))
        if "items" in schema or "prefixItems" in schema:
            self._read_items(part, schema)
        if part.conjuncts and not _declares_keys_readably(schema):
            part.additional_properties = None

    def _follow_reference(self, part: Part, schema: Schema) -> None:
        if not self._pay_for_subschema(part, "$ref"):
            part.conjuncts = (UNREAD, *part.conjuncts)
            return
        reference, target = schema["$ref"], self._references.target(schema)
        if target is not None:
            self.has_references = True
            part.conjuncts = (self._part(target, reference.partition("#")[2]), *part.conjuncts)
            return
        part.conjuncts = (UNREAD, *part.conjuncts)
        if not isinstance(reference, str):
            self._expected(part, "$ref", "a string", reference)
        elif reference.startswith("#"):
            self._fault(
                part, "$ref", f"{reference[:200]!r} points to nothing. Add it to $defs or inline the schema"
            )
        else:
            self.relaxed.append(Relaxation(part.path, "$ref", "other documents are never fetched"))

    def _read_type(self, part: Part, keyword: str, value: Any) -> None:
        if isinstance(value, str) and (named := types_named(value)):
            part.types = named
            return
        types: frozenset[str] = frozenset()
        for name in value if isinstance(value, list) else [value]:
            named = types_named("null" if name is None else str(name))
            if named is None:
                wanted = "string, number, integer, boolean, array, object or null, or a list of them"
                self._expected(part, keyword, wanted, value)
                return
            types |= named
        part.types = types or None

    def _read_values(self, part: Part, keyword: str, value: Any) -> None:
        listed = [value] if keyword == "const" else value
        if not isinstance(listed, list):
            self._expected(part, keyword, "a list of values", value)
            return
        writable = list(filter(can_be_written, listed))
        if len(writable) < len(listed):
            self._fault(part, keyword, _UNWRITABLE)
        if writable or not listed:
            part.listed = {**part.listed, keyword: Values(writable)}

    def _read_required(self, part: Part, keyword: str, value: Any) -> None:
        if isinstance(value, bool):  # Draft 3 put a boolean on the property itself.
            return
        keys = [key for key in value if isinstance(key, str)] if isinstance(value, list) else []
        if keys != value:
            self._expected(part, keyword, "a list of property names", value)
        part.required = tuple(filter(can_be_written, keys))
        if len(part.required) < len(keys):
            self._fault(part, keyword, _UNWRITABLE)

    def _read_properties(self, part: Part, keyword: str, value: Any) -> None:
        if not _is_mapping(value):
            self._expected(part, keyword, "an object whose values are schemas", value)
            part.conjuncts = (*part.conjuncts, UNREAD)
            return
        named = {}
        for key, sub in dict(value).items():
            if not can_be_written(key):
                self._fault(part, keyword, _UNWRITABLE)
            else:
                named[key] = self._subschema(part, keyword, sub, pointer_step(key))
        if keyword == "properties":
            part.properties = named
        else:
            part.pattern_properties = named

    def _read_other_properties(self, part: Part, keyword: str, value: Any) -> None:
        if keyword == "additionalProperties":
            part.additional_properties = self._subschema(part, keyword, value)
        elif isinstance(value, dict | bool):
            part.unevaluated_properties = self._subschema(part, keyword, value)

    def _read_items(self, part: Part, schema: Schema) -> None:
        part.has_constraints = True
        is_draft_7 = isinstance(schema.get("items"), list)
        prefix_keyword, rest_keyword = (
            ("items", "additionalItems") if is_draft_7 else ("prefixItems", "items")
        )
        if schema.get(prefix_keyword) is not None:
            part.prefix = self._subschemas(part, prefix_keyword, schema[prefix_keyword])
            if part.prefix is None:  # It is unknown where the other items begin.
                part.prefix = ()
                return
        if schema.get(rest_keyword) is not None:
            part.items = self._subschema(part, rest_keyword, schema[rest_keyword])

    def _read_combinator(self, part: Part, keyword: str, value: Any) -> None:
        branches = self._subschemas(part, keyword, value)
        if branches is None:
            part.conjuncts = (*part.conjuncts, UNREAD)
        elif keyword == "allOf":
            part.conjuncts = (*part.conjuncts, *branches)
        elif branches:
            part.unions = (*part.unions, Union(part.path, keyword, branches))

    def _read_condition(self, part: Part, keyword: str, value: Any) -> None:
        if not isinstance(value, dict):
            return
        if keyword == "if":
            part.condition = self._subschema(part, keyword, value)
        elif keyword in ("then", "else"):
            part.consequences = (*part.consequences, self._subschema(part, keyword, value))
        else:
            part.consequences = (*part.consequences, *self._schemas_among(part, keyword, value))

    def _read_definitions(self, part: Part, keyword: str, value: Any) -> None:
        if _is_mapping(value):
            self._schemas_among(part, keyword, dict(value))
        else:
            self._expected(part, keyword, "an object whose values are schemas", value)

    def _read_bound(self, part: Part, keyword: str, value: Any) -> None:
        # In draft 4 an exclusive keyword is a switch on the inclusive one.
        is_switch = keyword in EXCLUSIVE_BOUNDS and isinstance(value, bool)
        bound = value if is_switch else as_number(value)
        if bound is None:
            self._expected(part, keyword, "a number", value)
        else:
            self._keep_bound(part, keyword, bound)

    def _read_text_bound(self, part: Part, keyword: str, value: Any) -> None:
        if isinstance(value, str):
            self._keep_bound(part, keyword, value)
        elif keyword == "pattern":
            self._expected(part, keyword, "a string", value)

    def _keep_bound(self, part: Part, keyword: str, bound: object) -> None:
        if self._strict:
            part.bounds, part.has_constraints = {**part.bounds, keyword: bound}, True

    def _read_null(self, part: Part, keyword: str, value: Any) -> None:
        if keyword == "nullable":
            part.invites_null |= value is True
        elif value is None and not self._strict:
            part.invites_null = True

    def _subschema(self, holder: Part, keyword: str, value: Any, step: str | None = None) -> Part:
        """The schema that `keyword` holds, directly or at `step`."""
        if not self._pay_for_subschema(holder, keyword):
            return UNREAD
        if isinstance(value, dict | bool):
            return self._part(
                value, f"{holder.path}/{keyword}" if step is None else f"{holder.path}/{keyword}/{step}"
            )
        if step is None:
            self._expected(holder, keyword, "a schema", value)
        else:
            self._fault(holder, keyword, f"must have a schema at {step[:80]!r}, not {value!r:.80}")
        return UNREAD

    def _pay_for_subschema(self, holder: Part, keyword: str) -> bool:
        if (holder, keyword) in self._cut_short:
            return False
        try:
            self._budget.spend(_STEPS_FOR_A_SUBSCHEMA)
        except OverBudgetError:
            self._cut_short.add((holder, keyword))
            self.relaxed.append(Relaxation(holder.path, keyword, TOO_COSTLY))
            return False
        return True

    def _subschemas(self, holder: Part, keyword: str, value: Any) -> list[Part] | None:
        if isinstance(value, list):
            return [self._subschema(holder, keyword, sub, str(at)) for at, sub in enumerate(value)]
        self._expected(holder, keyword, "a list of schemas", value)
        return None

    def _schemas_among(self, holder: Part, keyword: str, named: dict[str, Any]) -> list[Part]:
        """For a keyword whose other values do no harm, such as a comment among the `$defs`."""
        schemas = ((key, sub) for key, sub in named.items() if isinstance(sub, dict))
        return [self._subschema(holder, keyword, sub, pointer_step(key)) for key, sub in schemas]

    def _expected(self, part: Part, keyword: str, wanted: str, value: object) -> None:
        self._fault(part, keyword, f"must be {wanted}, not {value!r:.80}")

    def _fault(self, part: Part, keyword: str, reason: str) -> None:
        self.relaxed.append(Relaxation(part.path, keyword, reason, is_malformed=True))


def _is_mapping(value: object) -> bool:
    """PHP and Lua write an empty object as []."""
    return isinstance(value, dict) or value == []


def _declares_keys_readably(schema: Schema) -> bool:
    declarations = schema.get("properties"), schema.get("patternProperties")
    return all(value is None or _is_mapping(value) for value in declarations)


_ReadKeyword = Callable[[Reader, Part, str, Any], None]
_CONSTRAINTS: dict[str, _ReadKeyword] = {
    "type": Reader._read_type,
    "required": Reader._read_required,
    **dict.fromkeys(("enum", "const"), Reader._read_values),
    **dict.fromkeys(("properties", "patternProperties"), Reader._read_properties),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties"), Reader._read_other_properties),
    **dict.fromkeys(("if", "then", "else", "dependentSchemas", "dependencies"), Reader._read_condition),
}
_OTHER_KEYWORDS: dict[str, _ReadKeyword] = {
    **dict.fromkeys(("allOf", "anyOf", "oneOf"), Reader._read_combinator),
    **dict.fromkeys(("$defs", "definitions"), Reader._read_definitions),
    **dict.fromkeys(BOUNDS | EXCLUSIVE_BOUNDS, Reader._read_bound),
    **dict.fromkeys(("pattern", "format"), Reader._read_text_bound),
    **dict.fromkeys(("nullable", "default"), Reader._read_null),
}
