"""Talking to an OpenAI-compatible server."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

import httpx

from glm_plugin.cli.common import CommandError


@dataclass
class Reply:
    reasoning: str = ""
    content: str = ""
    calls: dict[int, dict[str, str]] = field(default_factory=dict)
    finish_reason: str | None = None
    seconds: float = 0.0
    error: str | None = None

    def add(self, body: Any) -> None:
        """Take in a whole response or one chunk of a stream."""
        if body.get("error") or "choices" not in body:
            raise ValueError(f"the server reported {body.get('error', body)}")
        for choice in body["choices"]:
            if choice.get("index", 0) == 0:
                self._add_choice(
                    choice.get("message") or choice.get("delta") or {}, is_delta="delta" in choice
                )
                self.finish_reason = choice.get("finish_reason") or self.finish_reason

    def _add_choice(self, part: Any, is_delta: bool) -> None:
        self.reasoning += part.get("reasoning") or part.get("reasoning_content") or ""
        self.content += part.get("content") or ""
        for position, piece in enumerate(part.get("tool_calls") or ()):
            index = piece.get("index", position) if is_delta else position
            call = self.calls.setdefault(index, {"name": "", "arguments": ""})
            for key in call:
                call[key] += (piece.get("function") or {}).get(key) or ""


class Client:
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        self._api_key = (api_key or "").strip()
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise CommandError("the API key holds characters that an HTTP header cannot carry.")
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise CommandError(f"the server's address is not a URL: {error}") from None
        path = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.url = str(address.copy_with(path=path, userinfo=b"", query=None))
        self._http = httpx.Client(
            base_url=address.copy_with(path=path, query=None),
            params=address.params,
            headers={"Authorization": f"Bearer {self._api_key}"} if self._api_key else {},
            timeout=timeout,
            limits=httpx.Limits(max_connections=None),
        )

    def model_name(self, wanted: str | None) -> str:
        """Also shows that the server can be reached."""
        try:
            response = self._http.get("models")
        except httpx.HTTPError as error:
            raise CommandError(
                self._scrubbed(f"cannot reach {self.url}: {error or type(error).__name__}")
            ) from None
        if response.status_code in (401, 403):
            raise CommandError(
                f"{self.url} refused the API key (HTTP {response.status_code}). Pass --api-key."
            )
        try:
            return wanted or str(response.raise_for_status().json()["data"][0]["id"])
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            raise CommandError(
                f"{self.url}/models lists no model (HTTP {response.status_code}). "
                "Check the URL, or pass --model."
            ) from None

    def complete(self, request: dict[str, Any]) -> Reply:
        reply, started = Reply(), time.perf_counter()
        try:
            response = self._http.post("chat/completions", json=request)
            if not response.is_success:
                raise ValueError(f"HTTP {response.status_code}: {response.text}")
            body = response.content
            # Split as bytes: text would also break at the line separators that Unicode allows in JSON.
            events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
            for event in events if request.get("stream") else [body]:
                if event.strip() != b"[DONE]":
                    reply.add(json.loads(event))
            if reply.finish_reason is None:
                raise ValueError("the response ended without a finish reason")
        except (httpx.HTTPError, ValueError, TypeError, AttributeError) as error:
            reply.error = self._scrubbed(str(error) or type(error).__name__)[:200]
        reply.seconds = time.perf_counter() - started
        return reply

    def _scrubbed(self, text: str) -> str:
        """Some servers quote a key that they refuse."""
        return text.replace(self._api_key, "***") if self._api_key else text
