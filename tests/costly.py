"""Families of tool lists that are made to be costly. Each takes a number, and grows with it."""

import json
import random
import string

from glm_plugin.schema.limits import MAX_NAME_BYTES, MAX_TOOLS
from tests.samples import INTEGER, TEXT, obj, tool

FAMILIES = {}


def size_of(tools):
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())


def number_for(generate, size):
    """The number for which a family's list has about this size."""
    n = 50
    for _ in range(4):
        n = max(2, round(n * size / size_of(generate(n))))
    return n


def within(size, tools):
    """As many of the tools as this size and the limits allow, and at least one."""
    total = names = 0
    for count, each in enumerate(tools):
        total += size_of(each)
        names += len(each["function"]["name"].encode())
        if count and (total > size or names > MAX_NAME_BYTES or count == MAX_TOOLS):
            return tools[:count]
    return tools


def whole(generate, size):
    return within(size, generate(number_for(generate, size)))


def spread(generate, size):
    """Over many different tools, each small enough to be afforded if it were alone."""
    n, tools = number_for(generate, size // 100), []
    for at in range(100):
        # Other numbers give other words, and the title makes even equal schemas new work.
        for each in generate(n + at % (n // 4 + 1)):
            function = each["function"]
            changes = {"name": f"t{at}_{function['name']}"}
            changes["parameters"] = {**function["parameters"], "title": str(at)}
            tools.append({**each, "function": function | changes})
    return within(size, tools)


def padded(generate, size):
    """After a long description, which brings a share of the budget and needs none."""
    filler = tool("filler", obj({}, description="x" * (size * 7 // 8)))
    return within(size * 9 // 8, [filler, *whole(generate, size // 8)])


LAYOUTS = {"whole": whole, "spread": spread, "padded": padded}
"""Each makes a list of about a given size from a family."""


def family(function):
    FAMILIES[function.__name__.replace("_", " ")] = function
    return function


def words(count, length=10, alphabet=string.ascii_lowercase):
    rng = random.Random(count)
    return ["".join(rng.choices(alphabet, k=length)) for _ in range(count)]


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def properties(schemas, strict=False, **definitions):
    """One tool with these properties, at its top level and again within JSON."""
    top = {f"p{at}": schema for at, schema in enumerate(schemas)}
    inner = {key: top.pop(key) for key in list(top)[1::2]}
    return [tool("f", obj({**top, "inner": obj(inner)}, **{"$defs": definitions}), strict=strict)]


def named(n, names):
    """A tool that may be called with or without arguments has its name in the grammar twice."""
    return [tool(name, obj({"a": TEXT})) for name in names[: n // 5 + 1]]


def patterns(texts):
    return properties([{"type": "string", "pattern": text} for text in texts], strict=True)


@family
def key_patterns_beside_keys(n):
    keys = dict.fromkeys(words(n), TEXT)
    return [tool("f", obj(keys, patternProperties={f"^x{at}_.*y$": INTEGER for at in range(n)}))]


@family
def counted_key_patterns(n):
    return [tool("f", obj({}, patternProperties={f"^{at}.{{1,36}}$": TEXT for at in range(n)}))]


@family
def nested_loops_in_key_patterns(n):
    keys = {f"^{at}{'(' * 7}[a-z]{')+' * 7}$": TEXT for at in range(n)}
    return [tool("f", obj({}, patternProperties=keys))]


@family
def backtracking_key_patterns(n):
    keys = {"a" * 40 + word: TEXT for word in words(n)}
    return [tool("f", obj(keys, patternProperties={f"^(a+)+(a|aa)*{at}$": TEXT for at in range(n)}))]


@family
def wide_patterns(n):
    return patterns(f"^{at}.{{1,8}}$" for at in range(n))


@family
def unanchored_patterns(n):
    return patterns(words(n, 4))


@family
def ambiguous_patterns(n):
    forms = [
        "([a-z]?){20}",
        "(((([a-z]+)+)+)+)+",
        "(.a|.b|.c)*",
        "[a-z]*[a-z]{20}",
        r"(\w+\s?){1,6}",
        "(a?){99}",
    ]
    return patterns(f"^{at}{forms[at % len(forms)]}$" for at in range(n))


@family
def narrow_patterns(n):
    forms = [r"\d{1,300}", r"\w{1,20}", "[\u4e00-\u9fff]{1,20}", "[ -~]{1,5}", "[A-Z]{40}", "[^a-z]{1,9}"]
    return patterns(f"^{at}{forms[at % len(forms)]}$" for at in range(n))


@family
def long_patterns(n):
    return patterns(f"^({'|'.join(words(60 + at % 50, 6))}){at}$" for at in range(n // 10 + 1))


@family
def lengths(n):
    return properties([{**TEXT, "minLength": at, "maxLength": 3 * at + 1} for at in range(n)], strict=True)


@family
def item_counts(n):
    arrays = [{"items": TEXT, "minItems": at % 200, "maxItems": at % 200 + at // 9} for at in range(n)]
    return properties(arrays, strict=True)


@family
def number_ranges(n):
    ranges = [{"type": "number", "minimum": -(at + 1) * 1e9 / 7, "maximum": (at + 1) / 13} for at in range(n)]
    return properties(ranges, strict=True)


@family
def one_enum_used_often(n):
    return properties([{**ref("E"), "description": str(at)} for at in range(n)], E={"enum": words(10 * n)})


@family
def one_enum_in_many_unions(n):
    return properties([{"anyOf": [ref("E"), {"const": at}]} for at in range(n)], E={"enum": words(10 * n)})


@family
def enums_that_meet(n):
    halves = {name: {"enum": [*words(10 * n)[at::2], "x"]} for at, name in enumerate("AB")}
    return properties([{"allOf": [ref("A"), ref("B")], "enum": ["x", at]} for at in range(n)], **halves)


@family
def long_enum_values(n):
    return properties([{"enum": [word]} for word in words(n // 20 + 2, 2000)])


@family
def enum_values_that_end_alike(n):
    return properties([{"enum": [word + "x" * length for word in words(n)]} for length in (50, 50, 300, 300)])


@family
def enums_outside_ascii(n):
    return properties([{"enum": words(5 * n + at, 4, "城市模型调用工具🚀é")} for at in range(2)])


@family
def many_keys(n):
    return properties([INTEGER] * (4 * n))


@family
def many_required_keys(n):
    return [tool("f", obj(dict.fromkeys(words(4 * n, 5), True), words(4 * n, 5)))]


@family
def long_keys(n):
    return [tool("f", obj(dict.fromkeys(words(n // 20 + 1, 2000), TEXT), additionalProperties=True))]


@family
def open_objects(n):
    alphabets = [string.ascii_letters, "城市模型调用工具"]
    keys = [words(5 + at % 7, 3 + at % 11, alphabets[at % 2]) for at in range(n // 3)]
    return properties([obj(dict.fromkeys(some, True), additionalProperties=True) for some in keys])


@family
def objects_in_any_order(n):
    keys = words(4 * n, 3)
    return properties([{"type": "object", "required": keys[at : at + 10]} for at in range(0, 4 * n, 10)])


@family
def unions_that_multiply(n):
    unions = [{"anyOf": [obj({f"a{at}": TEXT}), obj({f"b{at}": INTEGER})]} for at in range(12)]
    return properties([{**ref("U"), "required": [f"k{at}"]} for at in range(n)], U={"allOf": unions})


@family
def wide_union_at_the_root(n):
    return [tool("f", obj(dict.fromkeys(words(n), TEXT), anyOf=[{"required": [key]} for key in words(n)]))]


@family
def wide_union_of_objects(n):
    return properties([{"anyOf": [obj({"op": {"const": word}, word: TEXT}, ["op"]) for word in words(n)]}])


@family
def recursive_intersections(n):
    def state(at):
        return obj({"a": {"allOf": [ref(0), ref((at + 1) % n)]}, "b": ref((at + 1) % n)})

    return properties([ref(0)], **{str(at): state(at) for at in range(n)})


@family
def chain_of_bases(n):
    chain = {str(at): obj({f"k{at}": TEXT}, [f"k{at}"], allOf=[ref(at + 1)]) for at in range(n)}
    return properties(map(ref, range(n)), **chain, **{str(n): {}})


@family
def chain_of_references(n):
    return properties([ref(0)], **{str(at): obj({"next": ref((at + 1) % n)}, ["next"]) for at in range(n)})


@family
def long_tuples(n):
    tuples = [{**ref("T"), "items": {"const": at}} for at in range(n)]
    return properties(tuples, T={"prefixItems": [True] * (5 * n)})


@family
def conditions(n):
    branches = {word: obj({word: TEXT}) for word in words(n)}
    return properties(
        [{**ref("D"), "required": [word]} for word in words(n)], D={"dependentSchemas": branches}
    )


@family
def faults(n):
    return [tool("f", obj({"k" * 600: obj(dict.fromkeys(words(8 * n, 4), 1))}))]


@family
def long_names(n):
    return named(n, [name + "x" * 490 for name in words(500)])


@family
def names_outside_ascii(n):
    return named(n, words(MAX_TOOLS, 40, "城市模型调用工具"))


@family
def many_names(n):
    return named(n, words(MAX_TOOLS, 80))


@family
def long_names_beside_many_keys(n):
    wide = [obj(dict.fromkeys(words(min(n, 1000) + at, 5), INTEGER)) for at in range(n // 300 + 1)]
    return [*(tool(f"f{at}", schema) for at, schema in enumerate(wide)), *names_outside_ascii(n)[:1800]]


@family
def many_costly_tools(n):
    def schema(at):
        unions = [{"anyOf": [{"required": [f"a{k}"]}, {"required": [f"b{at}"]}]} for k in range(6)]
        return obj({}, allOf=unions, patternProperties={f"^{at}.{{1,9}}$": TEXT})

    return [tool(f"f{at}", schema(at)) for at in range(min(2048, n // 4 + 1))]


@family
def many_small_tools(n):
    keys = words(5 * n, 12)
    some = [keys[at : at + 5] for at in range(0, 5 * n, 5)]
    return [tool(f"f{at}", obj(dict.fromkeys(own, TEXT), own[: at % 2])) for at, own in enumerate(some)]


@family
def optional_keys_between_required_ones(n):
    keys = words(4 * n + 140, 4)
    some = [keys[at : at + 140] for at in range(0, 4 * n, 140)]
    return properties([obj(dict.fromkeys(own, TEXT), own[:10]) for own in some])


@family
def one_schema_under_many_names(n):
    schema = obj(dict.fromkeys(words(min(n, 400), 6), TEXT))
    return [tool(name, schema) for name in words(min(2048, n // 100 + 2), 20)]
