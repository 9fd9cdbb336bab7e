"""Driving the parser as a host does."""

import json
from itertools import pairwise

from glm_plugin import Start
from glm_plugin.parsing.parser import Parser, assemble
from glm_plugin.schema.toolset import Toolset


def parse_in_pieces(text, cuts, tools, start=Start.REASONING, cut=False, stop_string="", **options):
    """`cuts` are where the pieces meet, or None for one final feed. `options` go to `Parser.create`."""
    parser = Parser.create(Toolset.from_definitions(tools), start, **options)
    if cuts is None:
        return parser.parse(text, cut, stop_string)
    edges = [0, *sorted(edge for edge in cuts if edge < len(text)), len(text)]
    events = [event for begin, end in pairwise(edges) for event in parser.feed(text[begin:end])]
    return assemble([*events, *parser.feed("", True, cut, stop_string)], parser.repairs)


def calls_of(message):
    """Names and arguments. An unfinished call has None for its arguments."""
    return [(call.name, json.loads(call.arguments) if call.finished else None) for call in message.tool_calls]


def outcome(message):
    return message.reasoning, message.content, calls_of(message), message.repairs


def read(text, tools, start=Start.ANSWER, **options):
    """The message, which must be the same whole and however it is streamed."""
    whole = parse_in_pieces(text, None, tools, start, **options)
    for step in (1, 3, 7, 50):
        streamed = parse_in_pieces(text, range(0, len(text), step), tools, start, **options)
        assert outcome(streamed) == outcome(whole), (step, text)
    return whole
