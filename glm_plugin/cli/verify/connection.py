"""HTTP to one server: its key, its rate limit and the size of its answers."""

import random
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from itertools import count

import httpx
import typer

from glm_plugin.cli.verify.address import Address

MAX_ANSWER_BYTES = 256 * 1024 * 1024
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 30.0


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    body: bytes
    seconds: float
    """Of the last attempt alone."""


class Connection:
    def __init__(self, address: Address, timeout: float) -> None:
        self.retries = 0
        self._address = address
        self._timeout = timeout
        self._limited_since: float | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {address.api_key}"} if address.api_key else {},
            timeout=timeout,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            # A redirect would take `x-api-key`, the query and the user's requests to another server.
            follow_redirects=False,
        )

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def send(self, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None) -> Answer:
        """POST the JSON `body`, or GET without one. Raises `httpx.HTTPError`."""
        attempts = count()
        while True:
            answer = self._send_once(path, body, headers or {})
            wait = self._wait_after(answer, next(attempts))
            if wait is None or self._closed.wait(wait):
                return answer

    def _send_once(self, path: str, body: bytes | None, headers: Mapping[str, str]) -> Answer:
        started, received = time.perf_counter(), bytearray()
        method, headers = (
            ("POST", {"Content-Type": "application/json", **headers}) if body else ("GET", headers)
        )
        with self._http.stream(method, self._address.at(path), content=body, headers=headers) as response:
            for chunk in response.iter_bytes():
                received += chunk
                if len(received) > MAX_ANSWER_BYTES:
                    raise httpx.ReadError(f"the reply is larger than the limit of {MAX_ANSWER_BYTES} bytes")
        return Answer(response.status_code, response.headers, bytes(received), time.perf_counter() - started)

    def _wait_after(self, answer: Answer, attempt: int) -> float | None:
        """Seconds until the next attempt, if there should be one.

        All requests share one patience, so a spent quota costs the timeout once and not for each.
        """
        with self._lock:
            if answer.status != httpx.codes.TOO_MANY_REQUESTS:
                self._limited_since = None
                return None
            now = time.monotonic()
            self._limited_since = self._limited_since or now
            backoff = min(_FIRST_WAIT * 2.0 ** min(attempt, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)
            wait = max(_asked_wait(answer.headers.get("Retry-After", "0")), backoff)
            if now + wait - self._limited_since > self._timeout:
                return None
            if not self.retries:
                typer.echo("The server limits the rate (HTTP 429). Waiting and retrying.", err=True)
            self.retries += 1
            return wait


def _asked_wait(retry_after: str) -> float:
    """The header holds seconds or a date."""
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
