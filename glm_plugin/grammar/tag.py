"""The structural tag for one request, cached by its content."""

import json
from dataclasses import dataclass
from hashlib import blake2b

from glm_plugin.cache import SizedCache
from glm_plugin.grammar.arguments import Arguments
from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.markers import Markers
from glm_plugin.grammar.rules import EMPTY, Rules, literal
from glm_plugin.schema.limits import SchemaError
from glm_plugin.schema.signature import Parameters
from glm_plugin.schema.toolset import Toolset
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import THINK_END


@dataclass(frozen=True, slots=True)
class Tag:
    ebnf: str
    relaxed: tuple[str, ...]
    """The tools for which the grammar allows more than docs/grammar.md promises to enforce."""

    def as_dict(self) -> dict[str, object]:
        return {"type": "structural_tag", "format": {"type": "grammar", "grammar": self.ebnf}}

    def as_json(self) -> str:
        return json.dumps(self.as_dict())


_cache: SizedCache[tuple[object, ...], Tag] = SizedCache(8 * 1024 * 1024)


def tag_for(tools: Toolset, choice: Choice, vocabulary: Vocabulary | None) -> Tag:
    """Raises `SchemaError` if a tool is malformed or `choice` leaves none to call."""
    if unknown := [name for name in choice.allowed or () if name not in tools.names]:
        raise SchemaError(f"tool_choice names {unknown[0][:80]!r}, which is not among the tools.")
    allowed = tools.names.keys() if choice.allowed is None else set(choice.allowed)
    callable_tools = [tool for tool in tools.checked if tool[0] in allowed]
    if not callable_tools and choice.required:
        raise SchemaError("tool_choice requires a call, but allows no function tool.")
    content = repr([(name, parameters.digest) for name, parameters in callable_tools]).encode()
    options = choice.required, choice.parallel, choice.after_reasoning
    key = blake2b(content).digest(), options, tools.odd_initials, vocabulary
    if (tag := _cache.get(key)) is None:
        tag = _build(callable_tools, tools.odd_initials, choice, vocabulary)
        _cache.put(key, tag, len(tag.ebnf))
    return tag


def _build(
    tools: list[tuple[str, Parameters]], odd_initials: str, choice: Choice, vocabulary: Vocabulary | None
) -> Tag:
    rules = Rules(vocabulary)
    markers = Markers(rules)
    arguments = Arguments(rules, markers)
    with_arguments, without_arguments, relaxed = [], [], []
    relaxed_parameters: set[Parameters] = set()
    for name, parameters in tools:
        # Tools with the same schema share its rules, which are written only for the first.
        rules.relaxed = parameters in relaxed_parameters
        try:
            members = arguments.of(parameters)
        except SchemaError as error:
            raise error.in_tool(name) from None
        if members:
            with_arguments.append(f"{literal(name)} {members}")
        if parameters.signature.is_satisfied_by(()):
            without_arguments.append(literal(name))
        if rules.relaxed:
            relaxed.append(name)
            relaxed_parameters.add(parameters)

    # After an argument the turn may end with the call's closer missing. After a bare name it may
    # not, since the name could be the start of a longer one.
    unclosed = [f"{markers.call} {rules.choice(with_arguments)}"] if with_arguments else []
    bare = [f"{markers.call} {rules.choice(without_arguments)}"] if without_arguments else []
    closed = [f"{call} {markers.call_end}" for call in unclosed + bare]
    if choice.required:
        gap = rules.regex("(\n\n?|)")
        last = rules.choice(unclosed + [f"{call} {gap}" for call in closed])
        root = f"{gap} ({rules.choice(closed)} {gap})* {last}" if choice.parallel else f"{gap} {last}"
        if not choice.after_reasoning:
            root = f"{markers.thought()} {root}"
    elif not closed:
        root = markers.prose(odd_initials)
    else:
        prose, call = markers.prose(odd_initials), rules.choice(closed)
        if choice.parallel:
            root = f"{prose} ({call} {prose})* {rules.choice([EMPTY, *unclosed])}"
        else:
            # The grammar may have started at a draft inside the reasoning, which is not the one call.
            drafts = f"({call} {prose} {literal(THINK_END)} {prose})*"
            root = f"{prose} {drafts} {rules.choice([EMPTY, *unclosed, f'{call} {prose}'])}"
    return Tag(rules.text(root), tuple(relaxed))
