"""Driving the parser as a host does."""

import json
from itertools import pairwise

import glm_plugin
from glm_plugin import Start
from glm_plugin.parsing.parser import assemble


def parse_in_pieces(text, cuts, tools, start=Start.REASONING):
    parser = glm_plugin.stream_parser(tools, prompt=start)
    edges = [0, *sorted(cut for cut in cuts if cut < len(text)), len(text)]
    events = [event for begin, end in pairwise(edges) for event in parser.feed(text[begin:end])]
    return assemble([*events, *parser.feed("", final=True)], parser.repairs)


def calls_of(message):
    """Names and arguments. An unfinished call has None for its arguments."""
    return [(call.name, json.loads(call.arguments) if call.finished else None) for call in message.tool_calls]


def outcome(message):
    return message.reasoning, message.content, calls_of(message), message.repairs


def read(text, tools, start=Start.ANSWER):
    """The message, which must be the same whole and however it is streamed."""
    whole = glm_plugin.parse(text, tools, prompt=start)
    for step in (1, 3, 7, 50):
        assert outcome(parse_in_pieces(text, range(0, len(text), step), tools, start)) == outcome(whole), step
    return whole
