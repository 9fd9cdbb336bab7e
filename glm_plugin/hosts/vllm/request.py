"""Reading a chat or Responses request, and how its output ended."""

from collections.abc import Sequence
from typing import Any

from openai.types.responses import ToolChoiceAllowed
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.tool_parsers.utils import get_function_tools

from glm_plugin.grammar.choice import Choice
from glm_plugin.hosts.exchange import choice_of, toolset_of
from glm_plugin.hosts.policy import warn_of_dropped_tool
from glm_plugin.hosts.reporting import NATURAL_END, Ending
from glm_plugin.hosts.vllm.seams import HOST
from glm_plugin.namespaces import callees_of, with_flat_names
from glm_plugin.schema.limits import SchemaError
from glm_plugin.turn import Turn
from glm_plugin.vocabulary import vocabulary_of
from glm_plugin.wire import STOPS, Quoting, Start

# Template arguments are all that vLLM carries from a rendered request to the parsers in other
# processes, so these two facts travel among them.
COVERS_REASONING = "glm_plugin_grammar_covers_reasoning"
HAS_FORMAT = "glm_plugin_has_format"
# It has a warning of its own for a tool search that it drops.
_TYPES_THAT_VLLM_HANDLES = ("function", "custom", "namespace", "tool_search")


def read_turn(
    request: Any,
    start: Start,
    takes_calls: bool = True,
    splits_reasoning: bool = True,
    quoting: Quoting = Quoting.NONE,
    all_strict: bool = False,
) -> Turn:
    """`takes_calls` and `splits_reasoning` say which halves of a parser the server runs."""
    tools = request.tools if takes_calls and request.tool_choice != "none" else None
    asked = request.tool_choice
    if tools and type(request) is not ChatCompletionRequest:
        if isinstance(asked, ToolChoiceAllowed):  # vLLM itself takes no notice of it.
            asked = with_flat_names(asked.model_dump(), callees_of(tool.model_dump() for tool in tools))
        for tool_type in {tool.type for tool in tools}.difference(_TYPES_THAT_VLLM_HANDLES):
            warn_of_dropped_tool(HOST.logger, tool_type)
        tools = get_function_tools(tools)
    try:
        choice = choice_of(asked, request.parallel_tool_calls)
    except SchemaError:  # A hosted tool, which is vLLM's business.
        choice = Choice(parallel=request.parallel_tool_calls is not False)
    return Turn(
        toolset_of(tools or (), all_strict),
        choice,
        start,
        quoting,
        has_format=bool(tools) and _has_format(request),
        splits_reasoning=splits_reasoning,
        drops_controls=True,
    )


def _has_format(request: Any) -> bool:
    """A client's own structural tag does not count, since it may allow calls after text."""
    constraint = request.extract_structured_outputs()
    return constraint is not None and constraint.structural_tag is None


def read_ending(text: str, ids: Sequence[int], request: Any, tokenizer: Any) -> tuple[str, Ending]:
    """The last text without a stop token, and how the output ended.

    vLLM does not tell a parser why. But the ids, unlike the text, go on through whatever stopped
    them. `ids` must reach back to where a stop string would begin.
    """
    if not ids:  # Batched chat passes none.
        return text, NATURAL_END
    vocabulary = vocabulary_of(tokenizer)
    is_kept = getattr(request, "include_stop_str_in_output", False)
    if request.stop:
        written = vocabulary.decode(ids)
        stops = [request.stop] if isinstance(request.stop, str) else request.stop
        # Some clients list the stop tokens as strings, and the model still ends its turn with those.
        matched = [stop for stop in stops if stop in written and stop not in STOPS]
        if matched:
            return text, Ending(cut=True, stop_string="" if is_kept else min(matched, key=written.find))
    last = ids[-1]
    if last in vocabulary.stops or last == tokenizer.eos_token_id:
        return text.removesuffix(vocabulary.decode([last])) if is_kept else text, NATURAL_END
    is_removed = not is_kept and last in (getattr(request, "stop_token_ids", None) or ())
    return text, Ending(cut=True, stop_string=vocabulary.decode([last]) if is_removed else "")
