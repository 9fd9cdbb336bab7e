"""A request that stock serves is served, and none is answered with a 500."""

import copy
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from glm_plugin.schema.keywords import subschemas
from tests.hosts.clients import APIS, anthropic_tools
from tests.rig.data import HAS_DATA, distinct_tools
from tests.samples import PREFERENCES, TEXT, TOOLS, call, obj, tool

OUTPUT = "Hm.</think>Ok" + call("read", {"path": "a"})
KEYWORDS = """type properties required items prefixItems additionalProperties patternProperties enum const
$defs definitions $id $anchor anyOf oneOf allOf not if then pattern format minimum exclusiveMaximum minItems
$ref maxLength default nullable dependencies propertyNames description"""
VALUES = [None, True, False, -1, 1.5, 10**30, "", "file", "bytea", "(", "#", "#/$defs/Gone", "<arg_key>"]
VALUES += ["https://example.com/a.json", [], [[]], [1, "a", None], [{}], {}, {"": 1}, {"a": {"$ref": "#/x"}}]
FORMAT = {"name": "answer", "schema": obj({"text": TEXT})}


def request_for(api, tools, text, fields):
    message = [{"role": "user", "content": text}]
    if api == "chat":
        return "/v1/chat/completions", {"messages": message, "tools": tools, **fields}
    if api == "responses":
        flat = [{"type": "function", **definition["function"]} for definition in tools]
        return "/v1/responses", {"input": message, "tools": flat, **fields}
    return "/v1/messages", {
        "messages": message,
        "tools": anthropic_tools(tools),
        "max_tokens": 4096,
        **fields,
    }


def outcome(server, api, tools, fields):
    """The status, or 500 for a stream that broke off. The host compiles the grammar, as its engine would."""
    path, body = request_for(api, tools, server.script(OUTPUT, chunk=50, check_grammar=True), fields)
    response = server.http.post(path, json={"model": "glm", **body})
    is_broken = any(sign in response.text for sign in ('data: {"error"', "event: error", "response.failed"))
    return 500 if response.is_success and is_broken else response.status_code, response.text[:300]


def regressions(server, stock, requests):
    """Stock is asked only where the plugin fails, since it takes seconds to compile some of these."""

    def regression(request):
        status, text = outcome(server, *request)
        if status != 200 and ((theirs := outcome(stock, *request)[0]) == 200 or status >= 500):
            return f"{status}, where stock has {theirs}: {text}\nfor {request!s:.1500}"
        return None

    with ThreadPoolExecutor(4) as pool:
        return list(filter(None, pool.map(regression, requests)))


def damaged(definition, rng):
    definition = copy.deepcopy(definition)
    schemas = [definition["function"].setdefault("parameters", {})]
    for schema in schemas:
        schemas += [inner for _, inner in subschemas(schema)]
    for _ in range(rng.randint(1, 3)):
        rng.choice(schemas)[rng.choice(KEYWORDS.split())] = copy.deepcopy(rng.choice(VALUES))
    definition["function"].pop("strict", None)
    return definition


@pytest.mark.real_data
@pytest.mark.parametrize("api", APIS)
def test_the_real_tools(server, stock, api):
    tools = distinct_tools()
    assert not regressions(server, stock, [(api, tools[at : at + 50], {}) for at in range(0, len(tools), 50)])


@pytest.mark.parametrize("api", APIS)
def test_damaged_schemas(server, stock, api):
    rng, sound = random.Random(api), distinct_tools() if HAS_DATA else TOOLS[:1] + TOOLS[2:]
    choices = [{}, {}, {"stream": True}, {"tool_choice": {"type": "none"} if api == "messages" else "none"}]
    requests = [(api, [TOOLS[1], damaged(rng.choice(sound), rng)], rng.choice(choices)) for _ in range(120)]
    assert not regressions(server, stock, requests)


@pytest.mark.parametrize("api", APIS)
def test_odd_tools(server, stock, api):
    names = ["a b", "a.b/c", "读", "-", "a<b", "x" * 300, "<tool_call>", "read"]
    schemas = [
        {},
        {"type": "string"},
        {"type": "array"},
        obj({"<arg_key>": TEXT, "": TEXT, "a\nb": TEXT}, [""]),
    ]
    odd = [tool(name, obj({})) for name in names] + [tool("f", schema) for schema in schemas]
    assert not regressions(server, stock, [(api, [TOOLS[1], definition], {}) for definition in odd])


def allowed(mode, *entries):
    return {"type": "allowed_tools", "mode": mode, "tools": list(entries)}


# Each list holds the values of one field. Every pair of values from two lists is sent.
OPTIONS = {
    "chat": {
        "tool_choice": ["none", "required", {"type": "function", "function": {"name": "read"}}],
        "response_format": [{"type": "json_object"}, {"type": "json_schema", "json_schema": FORMAT}],
        "parallel_tool_calls": [False, None],
        "stop": ["</tool_call>", ["a", "<|user|>"]],
        "thinking": [{"type": "disabled"}, {"type": "enabled", "clear_thinking": False}, "yes"],
        "n": [2],
        "tools": [[], None],
        "stream": [True],
    },
    "responses": {
        "tool_choice": [
            "none",
            "required",
            {"type": "function", "name": "read"},
            {"type": "web_search_preview"},
            allowed("auto"),
            allowed("required", {"type": "function", "name": "gone"}),
            allowed("required", {"type": "function", "name": "read"}, {"type": "web_search"}),
        ],
        "text": [{"format": {"type": "json_schema", **FORMAT}}, {"format": {"type": "text"}}],
        "tools": [
            [],
            [{"type": "web_search"}],
            [{"type": "custom", "name": "read"}],
            [
                {
                    "type": "namespace",
                    "name": "n",
                    "description": "",
                    "tools": [{"type": "function", "name": "read"}],
                }
            ],
            [{"type": "namespace", "name": "n", "description": "", "tools": [{"name": 5}]}],
        ],
        "reasoning": [{"effort": "none"}, {"enabled": False}],
        "stream": [True],
    },
    "messages": {
        "tool_choice": [
            {"type": "none"},
            {"type": "any", "disable_parallel_tool_use": True},
            {"type": "tool", "name": "read"},
        ],
        "stop_sequences": [["</tool_call>"], ["</arg_value>"]],
        "thinking": [{"type": "disabled"}, {"type": "adaptive"}],
        "context_management": [{"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}, 5],
        "output_config": [{"format": {"type": "json_schema", "schema": FORMAT["schema"]}}],
        "tools": [[], [{"type": "web_search_20250305", "name": "web_search"}]],
        "stream": [True],
    },
}


@pytest.mark.parametrize("api", APIS)
def test_the_options_of_each_api(server, stock, api):
    settings = [(name, value) for name, values in OPTIONS[api].items() for value in values]
    pairs = [dict(pair) for pair in itertools.combinations_with_replacement(settings, 2)]
    assert not regressions(server, stock, [(api, [TOOLS[1], PREFERENCES], fields) for fields in pairs])
