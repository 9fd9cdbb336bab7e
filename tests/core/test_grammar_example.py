"""The grammar that the manual explains line by line is the one that the plugin writes."""

import json
import re
from pathlib import Path

from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.grammar.tag import tag_for
from glm_plugin.schema.toolset import Toolset
from tests.core.markers import marker_vocabulary


def test_the_manuals_example_is_what_its_tool_generates():
    page = (Path(__file__).parents[2] / "docs" / "grammar.md").read_text(encoding="utf-8")
    definition, explained = re.search(r"```json\n(.*?)```.*?```ebnf\n(.*?)```", page, re.DOTALL).groups()
    tools, choice = Toolset.from_definitions([json.loads(definition)]), read_tool_choice("required", False)
    rules = [line for line in explained.splitlines() if line and not line.startswith("#")]
    assert rules == tag_for(tools, choice, marker_vocabulary(1)).ebnf.splitlines()
