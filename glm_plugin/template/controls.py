"""Thinking and effort, in the terms that a template understands."""

from collections.abc import Mapping, Sequence
from typing import Any

from glm_plugin.template.switches import wants_thinking

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def with_known_effort(options: Mapping[str, Any], known: Sequence[str], can_disable: bool) -> dict[str, Any]:
    """Template arguments with the effort moved to the nearest level in `known`.

    GLM renders a level that it does not know as Max, so asking for less would buy the most.
    """
    effort = options.get("reasoning_effort")
    # A server's default arguments come here without having passed through `switches_in`.
    if effort == "none" or wants_thinking(options.get("thinking")) is False:
        options = {"enable_thinking": False, **options}
    if not known or effort in known:
        return dict(options)
    if not can_disable and options.get("enable_thinking") is False:
        effort = "none"
    if effort not in EFFORTS or (can_disable and options.get("enable_thinking") is False):
        return dict(options)
    rank = EFFORTS.index(effort)
    nearest = min(known, key=lambda level: (abs(EFFORTS.index(level) - rank), -EFFORTS.index(level)))
    return {**options, "reasoning_effort": nearest}
