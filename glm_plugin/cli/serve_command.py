"""Reading a serve command's words without the host's own parser, which needs the host's hardware."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise

from glm_plugin.cli.common import CommandError

_PROGRAMS = (["vllm", "serve"], ["sglang", "serve"])
_HUB_ID_OR_PATH = re.compile(r"[^\s{=]*/[^\s=]*")
# The value of such a flag may look like a model, but is not the one that is served.
_TAKES_A_NAME = re.compile(
    r"-(path|dir|folder|file|name|model|tokenizer|config|template|url|endpoint|plugin|modules|paths|revision)$"
    r"|file$"
)


@dataclass(frozen=True)
class ServeCommand:
    model: str | None
    flags: tuple[str, ...]

    @classmethod
    def read(cls, words: list[str]) -> "ServeCommand":
        """Raises `CommandError` if several words could be the model."""
        command = cls(None, tuple(words[2:] if words[:2] in _PROGRAMS else words))
        if model := command.value("--model", "--model-path"):
            return cls(model, command.without("--model", "--model-path").flags)
        place = _place_of_model(command.flags)
        if place is None:
            return command
        return cls(command.flags[place], command.flags[:place] + command.flags[place + 1 :])

    def has(self, name: str) -> bool:
        return name in map(_name_of, self.flags)

    def value(self, *names: str) -> str | None:
        """The last one counts, as it does for the hosts."""
        values = [
            word.partition("=")[2] if "=" in word else following
            for word, following in pairwise((*self.flags, None))
            if word and _name_of(word) in names
        ]
        return values[-1] if values else None

    def without(self, *names: str) -> "ServeCommand":
        """Without these flags, each of which has one value."""
        kept = [
            word
            for previous, word in pairwise(("", *self.flags))
            if _name_of(word) not in names and (_name_of(previous) not in names or "=" in previous)
        ]
        return ServeCommand(self.model, tuple(kept))


def _name_of(word: str) -> str:
    """vLLM also takes underscores in a flag's name."""
    return word.partition("=")[0].replace("_", "-") if word.startswith("-") else ""


def _place_of_model(words: tuple[str, ...]) -> int | None:
    """Which flags take a value is unknown, so a later word is the model only if it looks like one."""
    if words and not _name_of(words[0]):
        return 0
    places = [
        place
        for place, (previous, word) in enumerate(pairwise(words), 1)
        if not _name_of(word)
        and (_HUB_ID_OR_PATH.fullmatch(word) or os.path.isfile(os.path.join(word, "config.json")))
        and ("=" in previous or not _TAKES_A_NAME.search(_name_of(previous)))
    ]
    if len(places) > 1:
        names = " or ".join(words[place] for place in places)
        raise CommandError(f"the model could be {names}. Put it before the flags.")
    return places[0] if places else None
