"""Where a server is, and the secrets that go to it and nowhere else."""

import json
from base64 import b64encode
from urllib.parse import quote

import httpx

from glm_plugin.cli.common import CommandError
from glm_plugin.cli.verify.apis import APIS

# A shorter value in a query is a setting, such as `v=1`, and hiding it would garble every message.
_SHORTEST_QUERY_SECRET = 8


class Address:
    def __init__(self, url: str, api_key: str | None) -> None:
        self.api_key = (api_key or "").strip()
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise CommandError("the API key holds characters that an HTTP header cannot carry.")
        try:
            self._url = httpx.URL(url.strip() if "://" in url else f"http://{url.strip()}")
        except (httpx.InvalidURL, UnicodeError):  # Its message may quote a part of a password.
            raise CommandError("the server's address is not a URL, such as http://localhost:8000.") from None
        self._secrets = self._spellings_of_secrets()

    @property
    def possible_bases(self) -> list[str]:
        """The paths under which the API may be. People paste a host, a prefix, a base URL or an endpoint."""
        path = self._url.raw_path.decode().partition("?")[0].rstrip("/")
        path = path.removesuffix("/chat/completions")
        for endpoint in ("", "/models", *(f"/{api.path}" for api in APIS.values())):
            if path.endswith(f"/v1{endpoint}"):
                return [path.removesuffix(endpoint)]
        return [path, f"{path}/v1"] if path else ["/v1"]

    def at(self, path: str) -> httpx.URL:
        """With the credentials and the query that were given."""
        return self._url.copy_with(path=path)

    def name_of(self, path: str) -> str:
        return printable_url(self.at(path))

    def scrubbed(self, text: str) -> str:
        """Some servers quote a key that they refuse. Scrub a text before cutting it short."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def _spellings_of_secrets(self) -> list[str]:
        url = self._url
        secrets = [self.api_key, url.password or url.username]
        secrets += [value for _, value in url.params.multi_items() if len(value) >= _SHORTEST_QUERY_SECRET]
        if url.userinfo:
            secrets.append(b64encode(f"{url.username}:{url.password}".encode()).decode())
        spellings = {
            spelling
            for secret in secrets
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        return sorted(spellings - {""}, key=len, reverse=True)


def printable_url(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))
