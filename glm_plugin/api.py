"""The library's functions, for offline inference and `/v1/completions`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from glm_plugin.grammar.choice import read_tool_choice
from glm_plugin.grammar.tag import tag_for
from glm_plugin.parsing.parser import Message, Parser
from glm_plugin.parsing.prompt import start_of
from glm_plugin.schema.toolset import ToolDefinition, Toolset
from glm_plugin.template.profile import TemplateProfile, profile_template
from glm_plugin.template.source import load_template
from glm_plugin.vocabulary import Tokenizer, vocabulary_of
from glm_plugin.wire import Start


def parse(
    text: str, tools: Iterable[ToolDefinition] = (), *, prompt: str | Start = Start.REASONING
) -> Message:
    """Read a whole response, without its stop token.

    `prompt` is the rendered prompt, or the `Start` at which it leaves the model. The default fits
    GLM-4.7 and later with thinking on. Raises `SchemaError` for a malformed tool.
    """
    return stream_parser(tools, prompt=prompt).parse(text)


def stream_parser(tools: Iterable[ToolDefinition] = (), *, prompt: str | Start = Start.REASONING) -> Parser:
    """A parser to `feed` with one response, piece by piece. The arguments are those of `parse`."""
    toolset = Toolset.from_definitions(tools)
    _ = toolset.checked
    return Parser.create(toolset, prompt if isinstance(prompt, Start) else start_of(prompt))


def structural_tag(
    tools: Iterable[ToolDefinition],
    tokenizer: Tokenizer | None = None,
    *,
    tool_choice: str | Mapping[str, Any] = "auto",
    parallel_tool_calls: bool = True,
    reasoning: bool = False,
) -> str:
    """The `glm_4_7` structural tag for xgrammar, as JSON text.

    With the model's `tokenizer`, markers are matched as tokens, and masks are faster. Set `reasoning`
    if the grammar applies from the first token and the prompt leaves `<think>` open. Raises
    `SchemaError` for a malformed tool or choice.
    """
    choice = read_tool_choice(tool_choice, parallel_tool_calls, after_reasoning=not reasoning)
    vocabulary = None if tokenizer is None else vocabulary_of(tokenizer)
    return tag_for(Toolset.from_definitions(tools), choice, vocabulary).as_json()


def detect(model: str | os.PathLike[str], *, revision: str | None = None) -> TemplateProfile:
    """Profile the chat template of a model folder, hub id or template file.

    Raises `TemplateNotFoundError` if there is none.
    """
    return profile_template(load_template(os.fspath(model), revision))
