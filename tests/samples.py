"""Tools and model output that many tests share."""

import json
import random

TEXT = {"type": "string"}
INTEGER = {"type": "integer"}


def obj(properties, required=(), **keywords):
    return {"type": "object", "properties": properties, "required": list(required), **keywords}


def tool(name, parameters, **fields):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **fields}}


def strict(definition):
    return {**definition, "function": {**definition["function"], "strict": True}}


PREFERENCE = obj(
    {"prompt": TEXT, "choices": {"type": "array", "items": TEXT}, "tag": TEXT}, ["prompt", "tag"]
)
PREFERENCES = tool("collect_preferences", obj({"items": {"type": "array", "items": PREFERENCE}}, ["items"]))
WRITE = tool("write", obj({"path": TEXT, "text": TEXT}, ["path", "text"]))
READ = tool("read", obj({"limit": INTEGER, "path": TEXT}, ["path"]))
PING = tool("ping", obj({}, additionalProperties=False))
TOOLS = [WRITE, READ, PING, PREFERENCES]


def call(name, arguments=None, gap="", **dumps_options):
    """A call as GLM writes it. `gap` is a newline in the layout of 4.5 and 4.6."""

    def spelled(value):
        return (
            value if isinstance(value, str) else json.dumps(value, **{"ensure_ascii": False, **dumps_options})
        )

    pairs = (
        f"<arg_key>{key}</arg_key>{gap}<arg_value>{spelled(value)}</arg_value>{gap}"
        for key, value in (arguments or {}).items()
    )
    return f"<tool_call>{name}{gap}{''.join(pairs)}</tool_call>"


WORDS = ["the", "report", "lists", "3", "items,", "然后", '"quoted"', "a<b", "C:\\new", "line\n", "{x}", "é"]


def example(schema, rng: random.Random, root=None, depth=0, words=WORDS):
    """A plausible value with its keys shuffled. It may be invalid, so check it with a validator."""
    root = root or schema

    def nested(subschema):
        return example(subschema, rng, root, depth + 1, words)

    if not isinstance(schema, dict) or depth > 12:
        return "x"
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return nested(target)
    if "const" in schema or schema.get("enum"):
        return rng.choice(schema.get("enum") or [schema["const"]])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        branch = rng.choice(branches)
        outer = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        return nested({**outer, **branch})
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = rng.choice(kind) if isinstance(kind, list) else kind
    if kind == "object":
        properties, required = schema.get("properties", {}), schema.get("required", [])
        keys = [
            key for key in properties if key not in required and depth < 6 and rng.random() < 0.6
        ] + required
        return {key: nested(properties.get(key, TEXT)) for key in rng.sample(keys, len(keys))}
    if kind == "array":
        count = min(max(schema.get("minItems", 0), rng.randrange(4)), schema.get("maxItems", 99))
        return [nested(schema.get("items", {})) for _ in range(count)]
    if kind == "string":
        known = {
            "uuid": "123e4567-e89b-12d3-a456-426614174000",
            "date-time": "2026-01-02T03:04:05Z",
            "uri": "https://a.example",
        }
        if "pattern" in schema:
            return rng.choice(["PROJ", "PROJ-12"])
        return (
            known.get(schema.get("format"))
            or " ".join(rng.choices(words, k=rng.randint(1, 12)))[: schema.get("maxLength")]
        )
    if kind in ("integer", "number"):
        return schema.get(
            "minimum", schema.get("maximum", 12 if kind == "integer" else rng.choice([12, 0.5, 1e-05]))
        )
    return rng.random() < 0.5 if kind == "boolean" else None


def valid_arguments(definition, rng, count, **options):
    """Up to `count` argument objects that the reference validator accepts."""
    from jsonschema import Draft202012Validator

    schema = definition["function"].get("parameters") or {"type": "object"}
    candidates = (example(schema, rng, **options) for _ in range(count))
    return [
        value
        for value in candidates
        if isinstance(value, dict) and Draft202012Validator(schema).is_valid(value)
    ]
