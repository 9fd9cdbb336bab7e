"""The commands, where they need no host."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from glm_plugin import __version__
from glm_plugin.cli.app import app
from glm_plugin.wire import MARKERS
from tests.rig.model import stand_in_template
from tests.samples import INTEGER, PREFERENCES, READ, TEXT, TOOLS, call, obj, tool

READ_SCHEMA = READ["function"]["parameters"]
SAVED = {
    "clean": lambda text: text.encode(),
    "CRLF, mark and blank lines": lambda text: ("\ufeff\r\n" + text.replace("\n", "\r\n\r\n")).encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.mark.parametrize("command", ["check", "detect", "doctor", "parse", "verify"])
def test_help_has_an_example_and_json(command):
    output = run(command, "--help").stdout
    assert f"Example: glm-plugin {command}" in output and "--json" in output


@pytest.mark.parametrize(
    ("source", "name"),
    [(stand_in_template("4.6"), "glm45"), (stand_in_template("5.3"), "glm47"), ("{{ messages }}", None)],
    ids=["4.6", "5.3", "other"],
)
def test_detect(tmp_path, source, name):
    (tmp_path / "t.jinja").write_text(source)
    result = run("detect", tmp_path / "t.jinja", "--json")
    profile = json.loads(result.stdout)
    assert (result.exit_code, profile["tool_call_parser"], profile["reasoning_parser"]) == (0, name, name)


def test_version():
    assert run("--version").stdout == f"glm-plugin {__version__}\n"


def test_detect_prints_the_one_flag(tmp_path):
    (tmp_path / "t.jinja").write_text(stand_in_template("4.6"))
    assert run("detect", tmp_path / "t.jinja").stdout.endswith("\n--tool-call-parser glm45\n")


def test_detect_names_a_missing_file(tmp_path):
    result = run("detect", tmp_path / "none.jinja", "--json")
    assert result.exit_code == 2 and "none.jinja is not a file" in json.loads(result.stdout)["error"]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TOOLS, indent=1),
        json.dumps({"messages": [], "tools": TOOLS}),
        "\n".join(map(json.dumps, TOOLS)),
        json.dumps(READ),
        json.dumps(
            {"input": [{"type": "additional_tools", "tools": [{"type": "function", **READ["function"]}]}]}
        ),
        json.dumps({"params": {"messages": [], "tools": [{"name": "read", "input_schema": READ_SCHEMA}]}}),
        json.dumps({"jsonrpc": "2.0", "result": {"tools": [{"name": "read", "inputSchema": READ_SCHEMA}]}}),
        "\n".join(json.dumps({"body": {"messages": [], "tools": tools}}) for tools in [None, *[TOOLS] * 600]),
    ],
    ids=["list", "request", "lines", "one tool", "Responses", "Messages batch", "MCP", "log"],
)
def test_parse_reads_tools_however_they_were_saved(tmp_path, text, saved):
    (tmp_path / "tools").write_bytes(SAVED[saved](text))
    output = (
        "Hm.</think>"
        + call("read", {"path": "1\r\n", "limit": 2}).removesuffix("</tool_call>")
        + "<|observation|>\n"
    )
    assert json.loads(
        run("parse", "--tools", tmp_path / "tools", "--no-grammar", input=output.encode()).stdout
    ) == {
        "reasoning": "Hm.",
        "content": "",
        "tool_calls": [
            {
                "type": "function",
                "function": {"name": "read", "arguments": '{"path": "1\\r\\n", "limit": 2}'},
                "finished": True,
            }
        ],
        "repairs": ["missing_call_closer"],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ('[{"name": "a"},\n]', "a comma before the closing bracket"),
        ('{"name": "a"}\n// The first.', "line 2, column 1 has a comment"),
        ('```json\n{"name": "a"}\n```', "line 1, column 1 has a Markdown fence"),
        ("{'name': 'a'}", "double quotes at line 1, column 2"),
        ('{"name": "a"', "where it ends"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('{"messages": [], "tools": 5}', '"tools" must be a list'),
        ('{"messages": []}', "holds no tools"),
        ("[1]", "must be an object with a name"),
        ('{"name": "a", "parameters": 1, "strict": true}', "tool 'a'"),
    ],
)
def test_parse_names_what_is_wrong_with_a_tools_file(tmp_path, text, cause):
    (tmp_path / "tools").write_text(text)
    result = run("parse", "--tools", tmp_path / "tools", "--json", input="")
    assert result.exit_code == 2 and cause in json.loads(result.stdout)["error"]


def parsed(folder, tools, text, *options):
    (folder / "tools").write_text(json.dumps(tools))
    options = ["--tools", folder / "tools", "--start", "answer", "--no-grammar", *options]
    return json.loads(run("parse", *options, input=text).stdout)


@pytest.mark.parametrize(
    ("schema", "arguments", "faults"),
    [
        (obj({"a": TEXT, "b": TEXT}, ["a", "b"]), {}, ["$: 'a' is a required", "$: 'b' is a required"]),
        (
            PREFERENCES["function"]["parameters"],
            {"items": [{"prompt": "a"}]},
            ["$.items[0]: 'tag' is a required"],
        ),
        (obj({"a": {"type": "int64"}}), {"a": "many"}, ["$.a: 'many' is not of type 'int64'"]),
        (
            obj({"a": {"type": "integer", "maximum": "5"}}),
            {"a": 6},
            ["$.a: 6 is greater than the maximum of 5"],
        ),
        (
            obj({"a": {"type": "list", "items": [TEXT, INTEGER]}}),
            {"a": ["x", "y"]},
            ["$.a[1]: 'y' is not of"],
        ),
        (obj({}, additionalProperties=False), {"a": "x"}, ["('a' was unexpected)"]),
        (obj({"a": {**INTEGER, "nullable": True, "enum": None, "required": True}}), {"a": None}, []),
        (obj({"a": {"type": "float"}}), {"a": 1}, []),
        (obj({"a": {"$ref": "other.json"}}), {"a": 1}, ["cannot be checked"]),
        (None, {}, []),
    ],
)
def test_parse_names_the_key_at_which_a_call_breaks_its_schema(tmp_path, schema, arguments, faults):
    (found,) = parsed(tmp_path, tool("f", schema), call("f", arguments))["tool_calls"]
    assert all(part in fault for part, fault in zip(faults, found.get("faults", []), strict=True))


def test_parse_marks_a_call_of_an_unknown_tool(tmp_path):
    assert parsed(tmp_path, READ, call("f", {"a": 1}))["tool_calls"][0]["faults"] == ["no tool has this name"]


def test_parse_can_be_told_that_the_output_was_cut(tmp_path):
    text = call("read", {"path": "a"}).removesuffix("</tool_call>")
    results = [parsed(tmp_path, READ, text, *options) for options in ([], ["--cut"])]
    assert [result["tool_calls"][0]["finished"] for result in results] == [True, False]


def test_parse_refuses_options_that_it_would_have_to_ignore(tmp_path):
    (tmp_path / "output").write_text("Hm.</think>Hello.")
    assert "Pass raw output on standard input" in run("parse", tmp_path / "output").output
    assert "holds its own tools" in run("parse", tmp_path / "output", "--cut").output
    assert "or a tool's name" in run("parse", "--tool-choice", "reed", input="").output


def test_doctor_names_damage_missing_markers_and_bypasses(tmp_path):
    (tmp_path / "chat_template.jinja").write_text(
        stand_in_template("4.7").replace("</tool_call>", "<tool_call>")
    )
    tokens = [{"content": marker} for marker in MARKERS if marker != "<arg_key>"]
    (tmp_path / "tokenizer.json").write_text(json.dumps({"added_tokens": tokens}))
    result = run(
        "doctor", tmp_path, "--structured-outputs-config", '{"backend": "guidance"}', env={"VLLM_PLUGINS": ""}
    )
    assert result.exit_code == 1
    for expected in (
        "is damaged",
        "lacks the tokens <arg_key>",
        "guidance cannot run",
        "VLLM_PLUGINS does not list",
    ):
        assert expected in result.stdout


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A GLM-4.7 folder at `models/glm`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models/glm").mkdir(parents=True)
    (tmp_path / "models/glm/chat_template.jinja").write_text(stand_in_template("4.7"))
    return "models/glm"


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        ("models/glm -tp 8", "-tp 8"),
        ("-tp 8 models/glm", "-tp 8"),
        ("--trust-remote-code models/glm --port=1", "--trust-remote-code --port=1"),
        (
            "--served-model-name my/glm --download_dir /data models/glm",
            "--served-model-name my/glm --download_dir /data",
        ),
        ("--lora-modules a=b/c --root-path=/x models/glm", "--lora-modules a=b/c --root-path=/x"),
        ("--tp 8 --model-path models/glm", "--tp 8"),
        ("--model=models/glm --tp 8", "--tp 8"),
        ("vllm serve models/glm -tp 8", "-tp 8"),
    ],
)
def test_doctor_finds_the_model_among_the_flags(model, words, flags):
    command = json.loads(run("doctor", *words.split(), "--json").stdout)["serve_commands"][0]
    assert command.endswith(f" {model} --tool-call-parser glm47 {flags}")


def test_doctor_serves_flash_with_its_media(model):
    Path(model, "config.json").write_text('{"model_type": "glm5_next"}')
    output = run("doctor", model).stdout
    assert f"{model} --tool-call-parser glm47\n" in output and "Rust" not in output


def test_doctor_does_not_guess_between_two_models(model):
    result = run("doctor", "--new-flag", "a/b", model)
    assert result.exit_code == 2 and "could be a/b or models/glm" in result.output


@pytest.mark.parametrize(
    ("words", "objections", "served_with"),
    [
        ("--tool-call-parser hermes", ["failure"], "--tool-call-parser glm47"),
        ("--tool_call_parser=hermes --port 1", ["failure"], "--tool-call-parser glm47 --port 1"),
        ("--tool-call-parser auto", [], "--tool-call-parser auto"),
        ("--reasoning-parser qwen3", ["warning"], "--tool-call-parser glm47 --reasoning-parser qwen3"),
    ],
)
def test_doctor_objects_to_another_familys_parser(model, words, objections, served_with):
    diagnosis = json.loads(run("doctor", model, *words.split(), "--json").stdout)
    assert [found["status"] for found in diagnosis["findings"] if "parser" in found["subject"]] == objections
    assert diagnosis["serve_commands"][0].endswith(f"{model} {served_with}")


@pytest.mark.parametrize("text", ["", "version https://git-lfs.github.com/spec/v1", '{"added_tokens": [1]}'])
def test_doctor_names_a_damaged_tokenizer_file(model, text):
    Path(model, "tokenizer.json").write_text(text)
    assert "failure tokenizer: tokenizer.json is damaged" in run("doctor", model).stdout
