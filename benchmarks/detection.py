"""How many real GLM templates get the right parsers under `auto`, from sglang's rules and from ours."""

from sglang.srt.parser import template_detection

from benchmarks.rows import report
from glm_plugin import profile_template
from tests.rig.data import HAS_DATA, NO_DATA, real_template, template_index
from tests.rig.model import tokenizer


def is_right_in_sglang(source, has_newlines):
    always_thinks, config = template_detection.detect_reasoning_pattern(source)
    facts = source, tokenizer(), config, always_thinks
    chosen = (
        template_detection.detect_tool_call_parser(*facts),
        template_detection.detect_reasoning_parser(*facts),
    )
    return chosen == ("glm" if has_newlines else "glm47", "glm45")


def is_right_in_the_plugin(source, has_newlines):
    return profile_template(source).tool_call_parser == ("glm45" if has_newlines else "glm47")


def main():
    if not HAS_DATA:
        raise SystemExit(NO_DATA)
    templates = [
        (
            real_template(entry["file"].removesuffix(".jinja")),
            entry["rendered"]["tool_call_layout"] == "newline",
        )
        for entry in template_index()
        if entry["kind"] in ("official", "community", "derived")
    ]
    counts = (
        str(sum(is_right(*template) for template in templates))
        for is_right in (is_right_in_sglang, is_right_in_the_plugin)
    )
    report(f"GLM templates given the right parsers, of {len(templates)}", *counts)


if __name__ == "__main__":
    main()
