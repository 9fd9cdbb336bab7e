"""Seeded damage to a tool, of the kinds that generators and hand-written servers cause."""

import copy

from glm_plugin.schema.keywords import BOUNDS, NAMED_SUBSCHEMAS, PLAIN_SUBSCHEMAS, located_subschemas

KEYWORDS = sorted(
    NAMED_SUBSCHEMAS
    | PLAIN_SUBSCHEMAS
    | BOUNDS
    | {"type", "enum", "const", "required", "pattern", "format", "default", "nullable", "description"}
    | {"$ref", "$id", "$anchor", "exclusiveMinimum", "exclusiveMaximum"}
)
ODD_TEXTS = [
    "",
    " ",
    "\ud800",
    "a\x00",
    "</arg_key>",
    "<tool_call>",
    "a/b~c",
    "{0}",
    "\n",
    "城",
    "(",
    "x" * 300,
]
ODD_VALUES = [
    *ODD_TEXTS,
    *[None, True, False, 0, -1, 1.5, 10**30, 1e308, float("nan"), float("inf")],
    *[
        "file",
        "bytea",
        "string",
        "object",
        "#",
        "#/$defs/Gone",
        "#/properties",
        "#/required/0",
        "#gone",
        "a.json",
    ],
    *[[], [[]], [None], [1, "a"], [{}], [{"$ref": "#"}], [float("nan")], ["\ud800"], ["string", "file"]],
    *[{}, {"a": 1}, {"a": None}, {"$ref": "#"}, {"$ref": 5}, {"type": "file"}, {"(": {}}, {"\ud800": {}}],
]


def damaged(definition, rng):
    """A copy of a Chat Completions tool with one to three faults. Some of them turn out harmless."""
    definition = copy.deepcopy(definition)
    function = definition["function"]
    for _ in range(rng.randint(1, 3)):
        value, kind = copy.deepcopy(rng.choice(ODD_VALUES)), rng.random()
        if kind < 0.04 or not isinstance(function.get("parameters"), dict):
            function["parameters"] = value
        elif kind < 0.08:
            function["name"] = rng.choice(ODD_TEXTS)
        else:
            _, schema = rng.choice(located_subschemas(function["parameters"]))
            _damage_schema(schema, value, rng)
    return definition


def _damage_schema(schema, value, rng):
    properties, kind = schema.get("properties"), rng.random()
    if kind < 0.2 and isinstance(properties, dict):
        key = rng.choice([*ODD_TEXTS, *properties])
        properties[key] = rng.choice([value, {"type": "string"}])
        schema["required"] = [key]
    else:
        schema[rng.choice(list(schema) if schema and kind < 0.5 else KEYWORDS)] = value
