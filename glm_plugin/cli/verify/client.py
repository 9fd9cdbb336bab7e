"""One server: what it has, and its replies."""

import json
import time
from collections.abc import Iterator
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families

from glm_plugin.cli.common import CommandError
from glm_plugin.cli.verify.address import Address, printable_url
from glm_plugin.cli.verify.apis import APIS
from glm_plugin.cli.verify.apis.base import Api, ApiName, Conversation, Reply, Request
from glm_plugin.cli.verify.connection import Answer, Connection
from glm_plugin.hosts.metrics import INFO_METRIC

_REFUSED = (401, 403)
_NO_SUCH_ROUTE = (404, 405, 501)
# What reading JSON of the wrong shape, or too deeply nested, can raise.
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)
_GREETING = Conversation("Hello.", {"name": "wave", "description": "Wave.", "parameters": {"type": "object"}})


class Client:
    def __init__(self, address: Address, connection: Connection, model: str | None, key_option: str) -> None:
        """Finds the API's path and the model's name. Raises `CommandError` if the server will not say."""
        self.address = address
        self.connection = connection
        try:
            self._base, self.model = self._find(model, key_option)
        except (
            httpx.HTTPError,
            UnicodeError,
        ) as error:  # The second is for a host name that DNS cannot spell.
            url, cause = address.name_of(address.possible_bases[0]), str(error) or type(error).__name__
            raise CommandError(f"cannot reach {url}: {address.scrubbed(cause)}") from None
        self.url = address.name_of(self._base)

    def plugin_version(self) -> str | None:
        root = self._base.removesuffix("/v1")
        try:
            answer = self.connection.send(f"{root}/metrics")
            if httpx.codes.is_redirect(answer.status):  # As sglang's is, to the same path with a slash.
                answer = self.connection.send(f"{root}/metrics/")
            lines = [
                line for line in answer.body.splitlines() if line.startswith(f"{INFO_METRIC}{{".encode())
            ]
            families = text_string_to_metric_families(b"\n".join(lines).decode())
            versions = {sample.labels["version"] for family in families for sample in family.samples}
        except (httpx.HTTPError, *_MALFORMED):
            return None
        return ", ".join(sorted(versions)) or None

    def why_lacks(self, api: Api) -> str | None:
        """The server's answer, if it shows that there is no such API here, or none for this key."""
        try:
            status = self._greet(self._base, api, self.model)
        except httpx.HTTPError:
            return None  # The checks will report it.
        is_absent = status in _REFUSED + _NO_SUCH_ROUTE or httpx.codes.is_redirect(status)
        return f"HTTP {status}" if is_absent else None

    def complete(self, api: Api, request: Request) -> tuple[Reply, float]:
        """The reply, and the seconds that it took, without any wait for the rate limit."""
        started, seconds = time.perf_counter(), None
        try:
            answer = self._post(self._base, api, {**request, "model": self.model})
            seconds = answer.seconds
            reply = _read(api, answer, bool(request.get("stream")))
        except httpx.HTTPError as error:
            reply = Reply(error=str(error) or type(error).__name__)
        except _MALFORMED as error:
            reply = Reply(error=f"the reply is malformed ({type(error).__name__}: {error})")
        return reply, seconds or time.perf_counter() - started

    def _find(self, wanted: str | None, key_option: str) -> tuple[str, str]:
        answers = {}
        for base in self.address.possible_bases:
            answers[base] = self.connection.send(f"{base}/models")
            if listed := _first_model(answers[base]):
                return base, wanted or listed
        for base, answer in answers.items():
            url = self.address.name_of(base)
            if answer.status in _REFUSED:
                raise CommandError(f"{url} refused the API key (HTTP {answer.status}). Pass {key_option}.")
        if wanted:
            for base in answers:
                status = self._greet(base, APIS[ApiName.CHAT], wanted)
                if status not in _NO_SUCH_ROUTE and not httpx.codes.is_redirect(status):
                    return base, wanted
        if httpx.codes.is_redirect(answer.status):
            target = self.address.scrubbed(self._target_of(answer))
            raise CommandError(
                f"{url}/models redirects to {target!r}. If you trust that server, give its URL."
            )
        if wanted:
            return base, wanted
        raise CommandError(
            f"{url}/models lists no model (HTTP {answer.status}). Check the URL, or pass --model."
        )

    def _target_of(self, redirect: Answer) -> str:
        try:
            return printable_url(httpx.URL(redirect.headers.get("Location", "")))
        except httpx.InvalidURL:
            return "an invalid URL"

    def _greet(self, base: str, api: Api, model: str) -> int:
        return self._post(
            base, api, {**api.request(_GREETING), "model": model, api.limit_fields[0]: 16}
        ).status

    def _post(self, base: str, api: Api, request: Request) -> Answer:
        # Escaped to ASCII, because a lone surrogate has no UTF-8 form.
        body = json.dumps(request).encode()
        return self.connection.send(f"{base}/{api.path}", body, api.headers(self.address.api_key))


class _ReportedError(Exception):
    """An error that the server sent with a status of success."""


def _first_model(answer: Answer) -> str | None:
    try:
        return str(json.loads(answer.body)["data"][0]["id"]) if answer.status == httpx.codes.OK else None
    except _MALFORMED:
        return None


def _read(api: Api, answer: Answer, is_stream: bool) -> Reply:
    if not httpx.codes.is_success(answer.status):
        return Reply(error=f"HTTP {answer.status}: {answer.body.decode(errors='replace')}")
    try:
        reply = api.read_stream(_events(answer.body)) if is_stream else api.read(_json(answer.body))
    except _ReportedError as error:
        return Reply(error=f"the server reported {error}")
    if reply.finish_reason is None:
        reply.error = "the response ended without a finish reason"
    return reply


def _events(stream: bytes) -> Iterator[Any]:
    # Split as bytes: text would also break at the line separators that Unicode allows in JSON.
    for line in stream.splitlines():
        if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()) not in (
            b"",
            b"[DONE]",
        ):
            yield _json(data)


def _json(data: bytes) -> Any:
    value = json.loads(data)
    if value.get("error") or "error" in (value.get("type"), value.get("object")):
        raise _ReportedError(value.get("error") or value)
    return value
