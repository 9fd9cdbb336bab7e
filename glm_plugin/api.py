"""The library's functions, for offline inference and `/v1/completions`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from glm_plugin.conversation import quoting_of
from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.namespaces import callees_of, with_flat_names
from glm_plugin.parsing.parser import Message, Parser
from glm_plugin.parsing.prompt import start_of
from glm_plugin.schema.toolset import ToolDefinition, Toolset
from glm_plugin.template.profile import TemplateProfile, profile_template
from glm_plugin.template.source import load_template
from glm_plugin.turn import Turn
from glm_plugin.vocabulary import Tokenizer, vocabulary_of
from glm_plugin.wire import Quoting, Start


def parse(
    text: str,
    tools: Iterable[ToolDefinition] | None = None,
    *,
    prompt: str | Start = Start.REASONING,
    cut: bool = False,
    stop_string: str = "",
) -> Message:
    """Read a whole response, without its stop token.

    `prompt` is the rendered prompt, or the `Start` at which it leaves the model. The default fits
    GLM-4.7 and later with thinking on. Set `cut` if `max_tokens` ended the output, and give the
    `stop_string` if one did. Raises `SchemaError` for a malformed strict tool.
    """
    return stream_parser(tools, prompt=prompt).parse(text, cut or bool(stop_string), stop_string)


def stream_parser(
    tools: Iterable[ToolDefinition] | None = None, *, prompt: str | Start = Start.REASONING
) -> Parser:
    """A parser to `feed` with one response, piece by piece. The arguments are those of `parse`."""
    toolset = Toolset.from_definitions(tools)
    _ = toolset.checked
    return Turn(toolset, start=_start(prompt)).parser()


def structural_tag(
    tools: Iterable[ToolDefinition] | None,
    tokenizer: Tokenizer | None = None,
    *,
    tool_choice: str | Mapping[str, Any] = "auto",
    parallel_tool_calls: bool = True,
    reasoning: bool = False,
    prompt: str | Start | None = None,
    messages: Iterable[object] = (),
    quoting: Quoting | str | None = None,
) -> str:
    """The `glm_4_7` structural tag for xgrammar, as JSON text.

    With the model's `tokenizer`, markers are matched as tokens, and masks are faster. If the engine
    applies the grammar from the first token, give the `prompt` as for `parse`; `reasoning=True` is short
    for `Start.REASONING`. Markers are data where the conversation in `messages` has shown them, or as
    `quoting` says. Raises `SchemaError` for a malformed strict tool or choice.
    """
    if prompt is None:
        prompt = Start.REASONING if reasoning else Start.ANSWER
    tools = list(tools or ())
    if isinstance(tool_choice, Mapping):
        tool_choice = with_flat_names(tool_choice, callees_of(tools))
    turn = Turn(
        Toolset.from_definitions(tools),
        read_tool_choice(tool_choice, parallel_tool_calls),
        _start(prompt),
        quoting_of(messages) if quoting is None else Quoting(quoting),
    )
    return turn.tag(None if tokenizer is None else vocabulary_of(tokenizer)).as_json()


def detect(model: str | os.PathLike[str], *, revision: str | None = None) -> TemplateProfile:
    """Profile the chat template of a model folder, hub id or template file.

    Raises `TemplateNotFoundError` if there is none.
    """
    return profile_template(load_template(os.fspath(model), revision))


def _start(prompt: str | Start) -> Start:
    """No rendered prompt is a single word, so the name of a `Start` stands for it."""
    return Start(prompt) if prompt in tuple(Start) else start_of(prompt)
