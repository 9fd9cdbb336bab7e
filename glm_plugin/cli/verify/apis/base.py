"""A request and a reply in the form that all three APIs are translated from and to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from io import StringIO
from typing import Any

from pydantic import BaseModel

Request = dict[str, Any]
CALL_ID = "call_1"


class ApiName(StrEnum):
    CHAT = "chat"
    RESPONSES = "responses"
    MESSAGES = "messages"


@dataclass(frozen=True)
class EarlierTurn:
    """The model reasoned and called the tool, and the tool has answered."""

    reasoning: str
    arguments: dict[str, Any]
    result: str


@dataclass(frozen=True)
class Conversation:
    question: str
    tool: dict[str, Any]
    """Its `name`, `description` and `parameters`, and `strict` if it is."""
    earlier: EarlierTurn | None = None


class Call(BaseModel):
    name: str
    arguments: str | None
    """JSON text. None for a custom or hosted tool, which has no schema to meet."""


class Reply(BaseModel):
    reasoning: str = ""
    content: str = ""
    calls: list[Call] = []
    finish_reason: str | None = None
    """In the API's own words."""
    error: str | None = None


class StreamedReply:
    """Collects a reply's pieces. A piece that is not text raises `TypeError`."""

    def __init__(self) -> None:
        self.reasoning = StringIO()
        self.content = StringIO()
        self.finish_reason: str | None = None
        self._calls: dict[object, tuple[StringIO, StringIO]] = {}

    def add_to_call(self, index: object, name: str | None, arguments: str | None) -> None:
        for text, piece in zip(
            self._calls.setdefault(index, (StringIO(), StringIO())), (name, arguments), strict=True
        ):
            text.write(piece or "")

    def whole(self) -> Reply:
        return Reply(
            reasoning=self.reasoning.getvalue(),
            content=self.content.getvalue(),
            calls=[
                Call(name=name.getvalue(), arguments=text.getvalue()) for name, text in self._calls.values()
            ],
            finish_reason=self.finish_reason,
        )


class Api(ABC):
    """The readers trust what they are given: the client catches whatever a malformed reply raises."""

    name: ApiName
    path: str
    limit_fields: tuple[str, ...]
    """The fields that limit a reply's tokens, the usual one first."""
    cut_reasons: tuple[str, ...]
    """The finish reasons of a reply that ran into that limit."""

    def headers(self, api_key: str) -> Mapping[str, str]:
        """Those that this API needs beside the bearer token."""
        return {}

    @abstractmethod
    def takes(self, request: Request) -> bool:
        """Whether a user's request can be one of this API."""

    @abstractmethod
    def request(self, conversation: Conversation) -> Request: ...

    @abstractmethod
    def read(self, body: Any) -> Reply: ...

    @abstractmethod
    def read_stream(self, events: Iterable[Any]) -> Reply: ...
