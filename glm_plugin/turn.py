"""The facts of one request that decide how its output is constrained and read."""

from dataclasses import dataclass, field, replace

from glm_plugin.grammar.choice import Choice
from glm_plugin.grammar.tag import Tag, tag_for
from glm_plugin.parsing.parser import Parser
from glm_plugin.parsing.reader import CallReader
from glm_plugin.parsing.splitter import ReasoningSplitter
from glm_plugin.schema.toolset import Toolset
from glm_plugin.vocabulary import Vocabulary
from glm_plugin.wire import Quoting, Start


@dataclass(frozen=True, slots=True)
class Turn:
    """The tag and the parser both come from here, so they cannot disagree about the request."""

    tools: Toolset = field(default_factory=Toolset)
    """Empty if no call is to be parsed."""
    choice: Choice = field(default_factory=Choice)
    start: Start = Start.REASONING
    quoting: Quoting = Quoting.NONE
    has_format: bool = False
    """The answer is either calls or text in the client's format, in which markup is only text."""
    splits_reasoning: bool = True
    """If false, the reasoning keeps its tags, to go out as content. Its drafts still do not run."""
    drops_controls: bool = False
    """The host leaves control tokens in the text, and its clients expect the parser to drop them."""

    def tag(self, vocabulary: Vocabulary | None, covers_reasoning: bool = True) -> Tag:
        """Unset `covers_reasoning` for a sampler that waits for `</think>` before it applies a grammar.

        With a format, this is the tag of the calls, to which `Tag.as_json` adds the other alternative.
        """
        choice = replace(self.choice, required=True) if self.has_format else self.choice
        start = self.start if covers_reasoning or not self.start.may_reason else Start.ANSWER
        return tag_for(self.tools, choice, vocabulary, start, self.quoting)

    def parser(self) -> Parser:
        """A new parser, for one response."""
        splitter = ReasoningSplitter(
            self.start, self.tools, keeps_tags=not self.splits_reasoning, drops_controls=self.drops_controls
        )
        reader = CallReader(self.tools, self.choice.parallel, self.has_format, self.drops_controls)
        return Parser(splitter, reader)
