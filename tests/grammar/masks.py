"""xgrammar's own masks over our tags."""

import json
from functools import cache

import numpy as np
import xgrammar
from jsonschema import Draft202012Validator

import glm_plugin
from glm_plugin import Start, wire
from tests.rig.model import STOPS, tokenizer, vocabulary_size


@cache
def tokenizer_info():
    return xgrammar.TokenizerInfo.from_huggingface(
        tokenizer(), vocab_size=vocabulary_size(), stop_token_ids=stop_ids()
    )


@cache
def stop_ids():
    return tokenizer().convert_tokens_to_ids(STOPS)


@cache
def compiler():
    return xgrammar.GrammarCompiler(tokenizer_info(), max_threads=1, cache_limit_bytes=2**30)


def encode(text):
    return tokenizer().encode(text, add_special_tokens=False)


def compile_tag(tools, **options):
    return compiler().compile_structural_tag(glm_plugin.structural_tag(tools, tokenizer(), **options))


class Sampler:
    """Takes tokens as a host does, and insists that the mask and `accept_token` agree."""

    def __init__(self, grammar):
        self._matcher = xgrammar.GrammarMatcher(grammar)
        self._bitmask = xgrammar.allocate_token_bitmask(1, vocabulary_size())
        self.ids = []

    def mask(self):
        self._matcher.fill_next_token_bitmask(self._bitmask)
        return self._bitmask.numpy()[0]

    def take(self, token):
        is_allowed = bool(self.mask()[token >> 5] >> (token & 31) & 1)
        self.ids.append(token)
        assert self._matcher.accept_token(token) == is_allowed, (is_allowed, tokenizer().decode(self.ids))
        return is_allowed


def allows(grammar, text, stop=True):
    """Whether the model could write `text`, and then end its turn."""
    return first_refusal(grammar, text, stop) is None


@cache
def _favourites():
    """Tokens that open, close or confuse something, so that walks end and meet the hard cases."""
    texts = [*wire.MARKERS, *[wire.VALUE_END, wire.CALL, wire.CALL_END, wire.KEY] * 2, *STOPS]
    texts += [
        '"',
        '",',
        '"}',
        '"]',
        '":',
        '","',
        ",",
        "}",
        "]",
        "\n",
        "<",
        "</",
        " ",
        "\\",
        "arg",
        "_value",
        ">",
    ]
    return np.array([token for text in texts for token in encode(text)])


def walk(grammar, rng, limit=400):
    """The text of a random turn, or None if it had not ended at `limit` tokens."""
    sampler = Sampler(grammar)
    while len(sampler.ids) < limit:
        mask = sampler.mask()
        assert mask.any(), f"dead end after {tokenizer().decode(sampler.ids)!r}"
        favourites = _favourites()[mask[_favourites() >> 5] >> (_favourites() & 31) & 1 == 1]
        if len(favourites) and rng.random() < 0.7:
            token = int(rng.choice(favourites))
        else:
            word = int(rng.choice(np.flatnonzero(mask)))
            token = word * 32 + rng.choice([bit for bit in range(32) if mask[word] >> bit & 1])
        assert sampler.take(token)
        if token in stop_ids():
            return tokenizer().decode(sampler.ids[:-1], skip_special_tokens=False)
    return None


_FREE_BY_DEFAULT = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems"}
# Even for a strict tool, these hold only up to the first `<` or escape. Other tests cover them.
_PARTLY_ENFORCED = {"minLength", "maxLength", "pattern"}
_NEVER_ENFORCED = {"$schema", "propertyNames", "uniqueItems", "multipleOf"}


def enforced_part(schema, is_strict):
    """`schema` with only what the grammar promises, for the reference validator."""
    if isinstance(schema, list):
        return [enforced_part(item, is_strict) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            kept[key] = {name: enforced_part(sub, is_strict) for name, sub in value.items()}
        elif key in ("enum", "const", "default", "required"):
            kept[key] = value
        elif key not in _PARTLY_ENFORCED | _NEVER_ENFORCED and (is_strict or key not in _FREE_BY_DEFAULT):
            kept["anyOf" if key == "oneOf" else key] = enforced_part(value, is_strict)
    if "enum" in kept and not any(
        map(Draft202012Validator({"type": kept.get("type", "string")}).is_valid, kept["enum"])
    ):
        del kept["enum"]
    return {"anyOf": [kept, {"type": "null"}]} if not is_strict and schema.get("default", 0) is None else kept


def faults_of_turn(text, tools):
    """What is wrong with the calls that our parser finds in a turn that the grammar allowed."""
    functions = {tool["function"]["name"]: tool["function"] for tool in tools}
    message, faults = glm_plugin.parse(text, tools, prompt=Start.ANSWER), []
    # A turn that takes the way out of a value may leave its last call unfinished.
    is_abandoned = text.rfind(wire.VALUE) > text.rfind(wire.VALUE_END)
    for found in message.tool_calls:
        if is_abandoned and not found.finished and found is message.tool_calls[-1]:
            continue
        if not found.finished or found.name not in functions:
            faults.append(f"unfinished or unknown: {found}")
            continue
        function = functions[found.name]
        validator = Draft202012Validator(
            enforced_part(function.get("parameters") or {}, function.get("strict"))
        )
        faults += [error.message for error in validator.iter_errors(json.loads(found.arguments))]
    return message, faults


def without_each_required_key(schema, arguments):
    """Copies of valid `arguments` with one key removed, at any depth, that are invalid for it."""

    def removals(value):
        if isinstance(value, dict):
            for key, item in value.items():
                yield {name: kept for name, kept in value.items() if name != key}
                yield from ({**value, key: smaller} for smaller in removals(item))
        elif isinstance(value, list):
            for at, item in enumerate(value):
                yield from ([*value[:at], smaller, *value[at + 1 :]] for smaller in removals(item))

    validator = Draft202012Validator(enforced_part(schema, is_strict=False))

    def is_invalid(smaller):
        # Where a field also takes any string, the text of a broken object is a valid value.
        as_text = {
            key: value if value == arguments[key] else json.dumps(value) for key, value in smaller.items()
        }
        return not validator.is_valid(smaller) and not validator.is_valid(as_text)

    return list(filter(is_invalid, removals(arguments)))


def first_refusal(grammar, text, stop=True):
    """The text that the mask took and the token that it then refused, or None if it took all."""
    sampler = Sampler(grammar)
    if all(map(sampler.take, encode(text) + stop_ids()[-1:] * stop)):
        return None
    return tuple(tokenizer().decode(ids) for ids in (sampler.ids[:-1], sampler.ids[-1:]))
