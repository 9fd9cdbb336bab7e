"""`glm-plugin check`."""

import json

import pytest
import typer
from typer.testing import CliRunner

from glm_plugin.cli.check import check
from glm_plugin.schema.limits import MAX_DEPTH
from tests.rig.data import real_tools
from tests.samples import INTEGER, PREFERENCES, READ, TEXT, obj, strict, tool

app = typer.Typer()
app.command()(check)
SEARCH = tool(
    "search",
    obj(
        {
            "limit": {"type": "integer", "maximum": 50, "not": {"const": 13}},
            "a/b": {"$ref": "#/$defs/Gone"},
            "query": {"$ref": "#/$defs/Query"},
        },
        ["query"],
        **{"$defs": {"Query": {"type": "string", "pattern": "^(?!x)"}, "Unused": INTEGER}},
    ),
)


@pytest.fixture
def run(tmp_path):
    def run(value, *options):
        (tmp_path / "tools.json").write_text(json.dumps(value))
        return CliRunner().invoke(app, [str(tmp_path / "tools.json"), *options], catch_exceptions=False)

    return run


def places(report, status):
    return [(entry["path"], entry["keyword"]) for entry in report[status]]


def test_each_keyword_is_listed_once_by_its_path(run):
    result = run([SEARCH], "--json")
    [report] = json.loads(result.stdout)["tools"]
    assert result.exit_code == 1 and not report["refused"]
    assert places(report, "malformed") == [("/properties/a~1b", "$ref")]
    assert places(report, "relaxed") == [("/properties/limit", "not")]
    assert places(report, "free") == [("/$defs/Query", "pattern"), ("/properties/limit", "maximum")]
    assert places(report, "enforced") == [
        *[("", "properties"), ("", "required"), ("", "type")],
        *[("/$defs/Query", "type"), ("/properties/limit", "type"), ("/properties/query", "$ref")],
    ]
    assert report["reordered"] == [
        {"path": "", "before": ["limit", "a/b", "query"], "after": ["query", "limit", "a/b"]}
    ]


def test_a_strict_tool_shows_its_bounds_and_that_it_would_be_refused(run):
    [report] = json.loads(run([strict(SEARCH)], "--json").stdout)["tools"]
    assert report["refused"] and not report["free"]
    assert ("/properties/limit", "maximum") in places(report, "enforced")
    assert ("/$defs/Query", "pattern") in places(report, "relaxed")
    assert "search (strict): a request that offers this tool gets a 400" in run([strict(SEARCH)]).stdout


def test_sound_tools_pass_and_a_nested_reorder_is_shown(run):
    result = run({"messages": [], "tools": [PREFERENCES, READ, {"type": "web_search"}]})
    assert result.exit_code == 0
    assert (
        "reordered  #/properties/items/items  prompt, choices, tag -> prompt, tag, choices" in result.stdout
    )
    assert result.stdout.endswith("call: web_search\nTools: 2. Malformed: 0. Relaxed: 0. Reordered: 2.\n")


def test_nothing_within_a_relaxed_schema_is_called_enforced(run):
    endless = obj({"again": {"$ref": "#/properties/x"}, "name": TEXT}, ["again"])
    [report] = json.loads(run([tool("f", obj({"x": endless}))], "--json").stdout)["tools"]
    assert places(report, "relaxed") == [("/properties/x", "schema")]
    assert {path for path, _ in places(report, "enforced")} == {""}


def test_one_tool_past_a_limit_leaves_the_others_reported(run):
    deep = TEXT
    for _ in range(MAX_DEPTH + 2):
        deep = obj({"x": deep})
    tools = [tool("deep", deep), READ, tool("read", {})]
    first, second, third = json.loads(run(tools, "--json").stdout)["tools"]
    assert first["refused"] and "deeper than the limit" in first["malformed"][0]["reason"]
    assert places(second, "relaxed") == places(third, "relaxed") == [("", "name")]


def test_a_required_key_that_only_looks_like_a_property_is_pointed_out(run):
    result = run([tool("f", obj({"caf\u00e9": TEXT}, ["cafe\u0301"]))])
    assert "required: 'cafe\\u0301' is not among the properties" in result.stdout


def test_a_tools_text_cannot_drive_the_terminal(run):
    result = run([tool("a\x1b[2J", obj({"b\n\ud800": {"type": "file"}, "c\x07": TEXT}))])
    assert "a\\x1b[2J" in result.stdout and all(map(str.isprintable, result.stdout.splitlines()))


def test_a_file_without_tools_is_an_error(run):
    result = run([5], "--json")
    assert result.exit_code == 2 and "must be an object with a name" in json.loads(result.stdout)["error"]


@pytest.mark.real_data
def test_no_real_tool_is_malformed(run):
    result = run(real_tools(), "--json")
    assert result.exit_code == 0 and len(json.loads(result.stdout)["tools"]) == len(real_tools())
