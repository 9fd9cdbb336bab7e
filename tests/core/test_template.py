"""Detection by rendering, effort mapping, and finding a model's template."""

import json
import re

import pytest

from glm_plugin import TemplateNotFoundError, detect, profile_template
from glm_plugin.template.controls import with_known_effort
from tests.rig.data import real_template, template_index
from tests.rig.model import stand_in_template

REWRITES = {
    "as it is": lambda source: source,
    "CRLF": lambda source: source.replace("\r\n", "\n").replace("\n", "\r\n"),
    "comments": lambda source: (
        "{#- enable_thinking [gMASK]<sop> <arg_key> <|user|> <|assistant|> -#}" + source
    ),
    "renamed variables": lambda source: re.sub(r"\b(tc|_args|ns)\b", r"renamed_\1", source),
}


@pytest.mark.real_data
@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("entry", template_index() or [None], ids=lambda entry: entry and entry["file"])
def test_detection_is_right_on_every_real_template(entry, rewrite):
    profile = profile_template(REWRITES[rewrite](real_template(entry["file"].removesuffix(".jinja"))))
    rendered = entry["rendered"]
    if entry["kind"] not in ("official", "community", "derived"):
        assert profile.is_other_family and profile.tool_call_parser is profile.reasoning_parser is None
        return
    name = "glm45" if rendered["tool_call_layout"] == "newline" else "glm47"
    assert (profile.tool_call_parser, profile.reasoning_parser) == (name, name)
    assert profile.opens_think == rendered["opens_think"]
    assert profile.can_disable_thinking == rendered["enable_thinking_false_turns_thinking_off"]
    assert list(profile.efforts[:-1]) == rendered["reasoning_effort_changes_prompt"]
    is_malformed = rendered["tool_call_layout"] == "malformed"
    assert any("closes calls with '<tool_call>'" in warning for warning in profile.warnings) == is_malformed
    assert entry["kind"] == "community" or not profile.warnings


@pytest.mark.parametrize(
    ("version", "name", "can_disable"),
    [("4.6", "glm45", True), ("4.7", "glm47", True), ("5.3", "glm47", False)],
)
def test_a_template_is_known_by_what_it_renders(version, name, can_disable):
    profile = profile_template(stand_in_template(version))
    assert (profile.tool_call_parser, profile.can_disable_thinking, profile.warnings) == (
        name,
        can_disable,
        (),
    )


def test_a_template_may_use_tools_without_asking_whether_there_are_any():
    assert profile_template("{{ tools | tojson }}").is_other_family
    assert profile_template("{{ tools | tojson }}" + stand_in_template("4.7")).is_glm


def test_the_call_format_alone_does_not_make_a_template_glm():
    assert profile_template(stand_in_template("4.7").replace("<|assistant|>", "<assistant>")).is_other_family


@pytest.mark.parametrize(
    "source", ["{% if %}", "{{ raise_exception('no') }}", "{{ ''.__class__.__mro__[1].x() }}"]
)
def test_a_template_that_fails_is_unknown(source):
    profile = profile_template(source)
    assert profile.error and not profile.is_glm and not profile.is_other_family


@pytest.mark.parametrize(
    ("options", "effort"),
    [
        ({}, None),
        ({"reasoning_effort": "none"}, "low"),
        ({"reasoning_effort": "minimal"}, "low"),
        ({"reasoning_effort": "medium"}, "high"),
        ({"reasoning_effort": "xhigh"}, "max"),
        ({"reasoning_effort": 0.5}, 0.5),
        ({"enable_thinking": False}, "low"),
        ({"thinking": False}, "low"),
        ({"thinking": {"type": "disabled"}}, "low"),
        ({"enable_thinking": False, "reasoning_effort": "high"}, "high"),
    ],
)
def test_effort_maps_to_the_nearest_level_of_a_template_that_always_thinks(options, effort):
    assert (
        with_known_effort(options, ("low", "high", "max"), can_disable=False).get("reasoning_effort")
        == effort
    )


def test_a_template_with_a_switch_uses_it_for_no_effort():
    assert with_known_effort({"reasoning_effort": "none"}, ("high", "max"), True)["enable_thinking"] is False
    assert with_known_effort({"reasoning_effort": "low"}, ("high", "max"), True) == {
        "reasoning_effort": "high"
    }


GLM = stand_in_template("4.6")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat_template.jinja", GLM),
        ("chat_template.json", json.dumps({"chat_template": GLM})),
        ("tokenizer_config.json", json.dumps({"chat_template": GLM}, indent=1)),
        (
            "tokenizer_config.json",
            json.dumps(
                {
                    "chat_template": [
                        {"name": "default", "template": "x"},
                        {"name": "tool_use", "template": GLM},
                    ]
                }
            ),
        ),
    ],
    ids=["jinja", "json", "config", "named"],
)
@pytest.mark.parametrize(
    "saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n"]
)
def test_the_template_is_found_in_a_folder_or_a_file(tmp_path, name, content, saved):
    (tmp_path / name).write_bytes(saved(content).encode())
    assert detect(tmp_path) == detect(tmp_path / name) == profile_template(GLM)


def test_an_object_store_is_an_error_that_names_the_way_out():
    with pytest.raises(TemplateNotFoundError, match="Pass a copy of its template"):
        detect("s3://bucket/glm")


def test_a_folder_without_a_template_is_an_error(tmp_path):
    with pytest.raises(TemplateNotFoundError, match="has no chat template"):
        detect(tmp_path)
