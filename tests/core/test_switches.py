"""How clients' spellings become template arguments and flat tool names."""

import pytest

import glm_plugin
from glm_plugin.namespaces import callees_of, with_flat_names
from glm_plugin.template.references import with_references_as_text
from glm_plugin.template.switches import switches_in

OFF, ON = {"enable_thinking": False}, {"enable_thinking": True}
KEEP, CLEAR = {"clear_thinking": False}, {"clear_thinking": True}


def edit(**fields):
    edits = [{"type": "clear_tool_uses_20250919"}, {"type": "clear_thinking_20251015", **fields}]
    return {"context_management": {"edits": edits}}


@pytest.mark.parametrize(
    ("body", "switches"),
    [
        ({"thinking": {"type": "enabled", "clear_thinking": False}}, ON | KEEP),
        ({"thinking": {"type": "disabled"}}, OFF),
        ({"thinking": {"clear_thinking": True}}, CLEAR),
        ({"thinking": False}, OFF),
        ({"reasoning": {"enabled": False, "effort": "high"}}, OFF),
        ({"chat_template_kwargs": {"thinking": False}, "reasoning": {"enabled": True}}, OFF),
        ({"chat_template_kwargs": ON | CLEAR, "thinking": {"type": "disabled"} | KEEP}, ON | CLEAR),
        (edit(keep="all"), KEEP),
        (edit(keep={"type": "all"}), KEEP),
        (edit(keep={"type": "thinking_turns", "value": 3}), KEEP),
        (edit(keep={"type": "thinking_turns", "value": 1}), CLEAR),
        (edit(), CLEAR),
        ({"thinking": {"type": []}, "reasoning": "no", "context_management": {"edits": [1, {}]}}, {}),
        (None, {}),
    ],
    ids=str,
)
def test_switches(body, switches):
    assert switches_in(body) == switches


def test_a_tool_reference_becomes_text_beside_the_other_parts():
    reference, image = {"type": "tool_reference", "name": "f"}, {"type": "image_url"}
    messages = [{"content": [reference, {"type": "text", "text": "Found."}]}, {"content": [reference, image]}]
    assert [message["content"] for message in with_references_as_text(messages)] == [
        "The tool f is available.\nFound.",
        [{"type": "text", "text": "The tool f is available."}, image],
    ]
    assert messages[0]["content"][0] is reference


def function(name, **fields):
    return {"type": "function", "name": name, **fields}


DEFINITIONS = [
    function("read"),
    {"type": "namespace", "name": "git", "tools": [function("read"), {"type": "custom", "name": "apply"}]},
    {"type": "tool_search", "execution": "client"},
    {"type": "web_search"},
]


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        (function("read"), ["read"]),
        (function("read", namespace="git"), ["git__read"]),
        (function("git__read"), ["git__read"]),
        ({"type": "custom", "name": "apply"}, ["git__apply"]),
        ({"type": "namespace", "name": "git"}, ["git__read", "git__apply"]),
        ({"type": "namespace", "name": "git", "tools": [function("read")]}, ["git__read"]),
        ({"type": "tool_search"}, ["tool_search"]),
        ({"type": "mcp", "name": "read"}, []),
        (function("read", namespace="other"), []),
    ],
    ids=str,
)
def test_allowed_tools_may_name_a_namespace_or_its_members(entry, names):
    choice = {"type": "allowed_tools", "mode": "required", "tools": [entry]}
    flat = with_flat_names(choice, callees_of(DEFINITIONS))
    assert [tool["name"] for tool in flat["tools"]] == names
    assert flat["mode"] == ("required" if names else "auto")
    assert ("git__apply" in glm_plugin.structural_tag(DEFINITIONS, tool_choice=choice)) == (
        "git__apply" in names
    )
