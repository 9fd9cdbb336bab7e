"""The structural tag for one request, cached by its content."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

from glm_plugin.cache import SizedCache
from glm_plugin.grammar.account import Account
from glm_plugin.grammar.arguments import Arguments
from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.free_text import FreeText
from glm_plugin.grammar.markers import Markers
from glm_plugin.grammar.root import Calls, before_formatted_answer, whole_turn
from glm_plugin.grammar.rules import Rules
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.parameters import Parameters
from glm_plugin.schema.relaxation import Relaxation
from glm_plugin.schema.toolset import Toolset, size_of_names
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import Quoting, Start

Format = Mapping[str, Any]
"""An element of a structural tag, such as `{"type": "json_schema", "json_schema": ...}`."""


@dataclass(frozen=True, slots=True)
class Tag:
    ebnf: str
    before_answer: str
    """The grammar of what precedes an answer in the client's own format."""
    relaxed: tuple[Relaxation, ...]
    """Where the grammar allows more than docs/grammar.md promises to enforce."""

    def as_json(self, answer_format: Format | None = None) -> str:
        """With `answer_format`, the turn may also be an answer in that format."""
        turn: Format = {"type": "grammar", "grammar": self.ebnf}
        if answer_format is not None:
            parts = [{"type": "grammar", "grammar": self.before_answer}, answer_format]
            turn = {"type": "or", "elements": [turn, {"type": "sequence", "elements": parts}]}
        return json.dumps({"type": "structural_tag", "format": turn})


CACHE_BYTES = 16 * 1024 * 1024
_cache: SizedCache[tuple[object, ...], Tag] = SizedCache(CACHE_BYTES)


def tag_for(
    tools: Toolset,
    choice: Choice,
    vocabulary: Vocabulary | None,
    start: Start = Start.ANSWER,
    quoting: Quoting = Quoting.NONE,
) -> Tag:
    """`start` is where the model stands when the sampler begins to apply the grammar.

    Raises `SchemaError` if a strict tool is malformed, the tools are past a limit, or `choice`
    leaves none to call.
    """
    if unknown := [name for name in choice.allowed or () if name not in tools.names]:
        raise SchemaError(f"tool_choice names {unknown[0][:80]!r}, which is not among the tools.")
    allowed = tools.names.keys() if choice.allowed is None else set(choice.allowed)
    # Where no tool may be called, not even a strict one's fault matters.
    readings = tools.checked if allowed else []
    callable_tools = [tool for tool in readings if tool[0] in allowed]
    if not callable_tools and choice.required:
        raise SchemaError("tool_choice requires a call, but allows no function tool that a call can name.")
    name_faults = tuple(fault for fault in tools.name_faults if fault.tool in allowed)
    content = repr([(name, parameters.digest) for name, parameters in callable_tools]) + repr(name_faults)
    options = choice.required, choice.parallel, start, quoting
    key = blake2b(content.encode()).digest(), options, tools.odd_initials, vocabulary
    if (tag := _cache.get(key)) is None:
        tag = _build(callable_tools, tools.odd_initials, choice, vocabulary, start, quoting)
        tag = replace(tag, relaxed=name_faults + tag.relaxed)
        _cache.put(key, tag, _memory_of(tag))
    return tag


def _memory_of(tag: Tag) -> int:
    texts = [tag.ebnf, tag.before_answer, *{relaxation.tool for relaxation in tag.relaxed}]
    texts += [text for relaxation in tag.relaxed for text in (relaxation.path, relaxation.reason)]
    return 1000 + 100 * len(tag.relaxed) + sum(map(sys.getsizeof, texts))


def _build(
    tools: list[tuple[str, Parameters]],
    odd_initials: str,
    choice: Choice,
    vocabulary: Vocabulary | None,
    start: Start,
    quoting: Quoting,
) -> Tag:
    distinct = {parameters.digest: parameters for _, parameters in tools}
    # A tool that may be called without arguments has its name in the grammar a second time.
    callable_bare = [name for name, parameters in tools if parameters.signature.is_satisfied_by(())]
    account = Account(distinct.values(), size_of_names([*(name for name, _ in tools), *callable_bare]))
    rules = Rules(vocabulary, account)
    markers = Markers(rules)
    text = FreeText(rules, markers, quoting, odd_initials)
    # This comes first, so that its grammar holds only the few rules written so far.
    before_answer = rules.text(before_formatted_answer(rules, text, start))
    arguments = Arguments(rules, markers, text)
    with_arguments = []
    relaxed: list[Relaxation] = []
    written: dict[bytes, tuple[str | None, list[Relaxation]]] = {}
    for name, parameters in tools:
        # Tools with the same schema share its rules, which are written only for the first.
        if parameters.digest not in written:
            with account.for_tool(parameters, rules.count):
                written[parameters.digest] = arguments.of(parameters), rules.take_relaxed()
        members, relaxed_here = written[parameters.digest]
        if members:
            with_arguments.append(f"{rules.alternative(name)} {members}")
        relaxed += [replace(each, tool=name) for each in dict.fromkeys([*parameters.relaxed, *relaxed_here])]

    # After an argument the turn may end with the call's closer missing. After a bare name it may
    # not, since the name could be the start of a longer one.
    unclosed = [f"{markers.call} {rules.choice(with_arguments)}"] if with_arguments else []
    bare = [f"{markers.call} {rules.choice(map(rules.alternative, callable_bare))}"] if callable_bare else []
    calls = Calls([f"{call} {markers.call_end}" for call in unclosed + bare], unclosed)
    return Tag(rules.text(whole_turn(rules, text, calls, choice, start)), before_answer, tuple(relaxed))
