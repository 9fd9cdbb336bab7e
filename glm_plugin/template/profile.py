"""Render a template with probe messages and read what comes out."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from glm_plugin import wire
from glm_plugin.template.controls import EFFORTS
from glm_plugin.template.sandbox import compile_template
from glm_plugin.wire import (
    ASSISTANT,
    CALL,
    CALL_END,
    KEY,
    KEY_END,
    OBSERVATION,
    THINK,
    THINK_END,
    USER,
    VALUE,
    VALUE_END,
    Layout,
)

_TOOL = {
    "type": "function",
    "function": {
        "name": "probe_tool",
        "description": "probe_description",
        "parameters": {"type": "object", "properties": {"probe_key": {"type": "string"}}},
    },
}
_QUESTION = {"role": "user", "content": "probe_question"}
_CALL = {
    "id": "probe0001",
    "type": "function",
    "function": {"name": "probe_tool", "arguments": {"probe_key": "v"}},
}
_TOOL_TURN: list[dict[str, Any]] = [
    _QUESTION,
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "tool_call_id": "probe0001", "name": "probe_tool", "content": "probe_result"},
]
_SEARCH_RESULT = {**_TOOL_TURN[-1], "content": [{"type": "tool_reference", "name": "probe_tool"}]}
_RENDERED_CALL = re.compile(
    rf"{CALL}\s*probe_tool(\s*){KEY}probe_key{KEY_END}\s*{VALUE}v{VALUE_END}\s*(<[^<>]*>|\S{{0,20}})"
)


class TemplateProfile(BaseModel):
    """All fields but `error` are empty for a template that is not GLM 4.5 or later."""

    model_config = ConfigDict(frozen=True)

    tool_call_parser: str | None = None
    reasoning_parser: str | None = None
    layout: Layout | None = None
    opens_think: bool = False
    """The generation prompt ends inside `<think>`."""
    can_disable_thinking: bool = False
    efforts: tuple[str, ...] = ()
    """The values of `reasoning_effort` that the template tells apart, lowest first."""
    renders_developer: bool = False
    renders_tool_reference: bool = False
    warnings: tuple[str, ...] = ()
    """Damage to a GLM template."""
    error: str | None = None
    """Why the probes did not render. If set, the template's family is unknown."""

    @property
    def is_glm(self) -> bool:
        return self.layout is not None

    @property
    def is_other_family(self) -> bool:
        return self.layout is None and self.error is None

    def describe(self) -> str:
        if not self.is_glm:
            return "not GLM 4.5 or later" if self.is_other_family else f"unknown ({self.error})"
        thinking = "can be switched off" if self.can_disable_thinking else "always on"
        efforts = f", efforts {'/'.join(self.efforts)}" if self.efforts else ""
        return f"GLM ({self.layout} calls, thinking {thinking}{efforts})"


UNKNOWN = TemplateProfile(error="no chat template was found")


@lru_cache(maxsize=16)
def profile_template(source: str) -> TemplateProfile:
    """Never raises: a template is a program, and one that fails must not stop a server."""
    compiled = cache(lambda: compile_template(source))
    return profile_renderer(lambda **arguments: compiled().render(**arguments))


def profile_renderer(renderer: Callable[..., str]) -> TemplateProfile:
    """`renderer` takes what a template does, such as `messages` and `tools`, by name."""
    try:
        return _probe(renderer)
    except Exception as error:
        return TemplateProfile(error=f"{type(error).__name__}: {error}"[:300])


def _probe(renderer: Callable[..., str]) -> TemplateProfile:
    def render(messages: list[Any], **options: object) -> str:
        # Some templates use `tools` without asking whether there are any.
        return renderer(messages=messages, add_generation_prompt=True, **{"tools": [], **options})

    def attempt(messages: list[Any], **options: object) -> str:
        try:
            return render(messages, **options)
        except Exception:  # A template may refuse an option, a role or a part that it does not know.
            return ""

    def ending(**options: object) -> str:
        return attempt([_QUESTION], **options)

    prompt = render([_QUESTION])
    # Other families borrow the call format, and older GLMs have the roles. It takes both.
    before, _, after = prompt.partition("probe_question")
    if USER not in before or ASSISTANT not in after:
        return TemplateProfile()
    turn = render(_TOOL_TURN, tools=[_TOOL])
    call = _RENDERED_CALL.search(turn)
    if call is None:
        return TemplateProfile()

    layout = Layout.NEWLINE if "\n" in call[1] else Layout.COMPACT
    default_effort = ending(reasoning_effort="probe_effort")
    efforts = [
        effort for effort in EFFORTS[1:] if ending(reasoning_effort=effort) not in (default_effort, "")
    ]
    if efforts and default_effort:
        efforts.append(EFFORTS[-1])  # What GLM renders for an effort that it does not know.
    with_developer = attempt([{"role": "developer", "content": "probe_rule"}, _QUESTION])
    after_search = attempt([*_TOOL_TURN[:-1], _SEARCH_RESULT], tools=[_TOOL]).rpartition(OBSERVATION)[2]
    return TemplateProfile(
        tool_call_parser=wire.PARSER_NAMES[layout],
        reasoning_parser=wire.PARSER_NAMES[layout],
        layout=layout,
        opens_think=prompt.rstrip().endswith(THINK),
        can_disable_thinking=ending(enable_thinking=False).rstrip().endswith(THINK_END),
        efforts=tuple(dict.fromkeys(efforts)),
        renders_developer="probe_rule" in with_developer,
        renders_tool_reference="probe_description" in after_search,
        warnings=tuple(_damage(turn, closer=call[2])),
    )


def _damage(turn: str, closer: str) -> list[str]:
    faults = {
        f"it closes calls with {closer!r} instead of {CALL_END}": closer != CALL_END,
        "it does not wrap tool results in <tool_response>": not re.search(
            r"<tool_response>\s*probe_result", turn
        ),
        "it leaves the tool definitions out of the prompt": "probe_description" not in turn,
        "it writes a backslash and an n where a line break belongs": "\\n" in turn,
    }
    advice = "Serve the model's original template with --chat-template."
    return [f"The chat template is damaged: {fault}. {advice}" for fault, found in faults.items() if found]
