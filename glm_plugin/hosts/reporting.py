"""What the operator is told of each finished response and each tag."""

import logging
from typing import NamedTuple

from glm_plugin.grammar.tag import Tag
from glm_plugin.hosts.metrics import metrics
from glm_plugin.turn import Turn


class Ending(NamedTuple):
    """Why the output stopped, in the terms of the parser's final feed."""

    cut: bool = False
    """The model did not end the turn itself."""
    stop_string: str = ""
    """What the host matched, and removed from the text."""


NATURAL_END = Ending()


class Response:
    """One choice's output and its parser. Whoever feeds the parser adds the same text to `output`."""

    __slots__ = ("output", "parser", "turn")

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.parser = turn.parser()
        self.output: list[str] = []


def report_response(logger: logging.Logger, request_id: str, response: Response, ending: Ending) -> None:
    """Call once, after the final feed."""
    metrics().count_repairs(response.parser.splitter.repairs)
    metrics().count_response(response.parser.reader)


def report_tag(logger: logging.Logger, tag: Tag) -> None:
    metrics().count_relaxed(len(tag.relaxed))
