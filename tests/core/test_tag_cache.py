"""Whatever a grammar depends on is part of the key by which it is cached."""

from dataclasses import replace

import pytest

from glm_plugin import Quoting, Start
from glm_plugin.cache import SizedCache
from glm_plugin.grammar import tag as tags
from glm_plugin.grammar.choice import Choice
from glm_plugin.schema import parameters as schemas
from glm_plugin.schema.toolset import Toolset
from tests.core.markers import marker_vocabulary
from tests.samples import INTEGER, obj

LIMITED = obj({"n": {**INTEGER, "maximum": 5}})
TOOLS = [("a", LIMITED, False), ("b", {}, False)]
ONLY_A = Choice(allowed=("a",))
USUAL = {"tools": Toolset(TOOLS), "choice": Choice(), "vocabulary": None}
CHANGES = {
    "name": ({}, {"tools": Toolset([("c", LIMITED, False), TOOLS[1]])}),
    "schema": ({}, {"tools": Toolset([("a", obj({"m": INTEGER}), False), TOOLS[1]])}),
    "whose schema": ({}, {"tools": Toolset([("b", LIMITED, False), ("a", {}, False)])}),
    "strict": ({}, {"tools": Toolset([("a", LIMITED, True), TOOLS[1]])}),
    "strict level": ({}, {"tools": Toolset(TOOLS, all_strict=True)}),
    "faulty name": ({}, {"tools": Toolset([*TOOLS, ("a<arg_key>", {}, False)])}),
    "initials": ({"choice": ONLY_A}, {"choice": ONLY_A, "tools": Toolset([*TOOLS, ("-c", {}, False)])}),
    "required": ({}, {"choice": Choice(required=True)}),
    "allowed": ({}, {"choice": ONLY_A}),
    "none": ({}, {"choice": Choice(allowed=())}),
    "parallel": ({}, {"choice": Choice(parallel=False)}),
    "parallel if required": ({"choice": Choice(True)}, {"choice": replace(Choice(True), parallel=False)}),
    "vocabulary": (
        {"vocabulary": marker_vocabulary(1)},
        {"vocabulary": marker_vocabulary(2)},
    ),
    "start": ({"start": Start.UNDECIDED}, {"start": Start.REASONING}),
    "quoting": ({"quoting": Quoting.CALL_TAGS}, {"quoting": Quoting.ALL}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_request_that_differs_in_one_way_gets_its_own_tag(change, monkeypatch):
    def tags_from_empty_caches(*requests):
        for module in (schemas, tags):
            monkeypatch.setattr(module, "_cache", SizedCache(module.CACHE_BYTES))
        options = [USUAL | request for request in requests]
        return [
            tags.tag_for(**each | {"tools": Toolset(each["tools"], each["tools"].all_strict)})
            for each in options
        ]

    one, other = CHANGES[change]
    first, second, first_again = tags_from_empty_caches(one, other, one)
    assert first != second and first_again is first
    assert [second] == tags_from_empty_caches(other)
