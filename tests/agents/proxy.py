"""Stands between a client and the server, to give the model its next turn and to record each request.

A client repeats the task, and so the script's mark, in every request. The proxy therefore stores a new
output under that one mark before it passes a request on. Bodies go through unchanged, in both directions.
"""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

GENERATING_PATHS = ("/v1/chat/completions", "/v1/responses", "/v1/messages")
HEADERS_OF_ONE_HOP = ("host", "connection", "content-length", "accept-encoding")
# For a request outside the script, such as one for a title.
ASIDE = "Nothing to do.</think>Shop"


@dataclass
class Exchange:
    path: str
    request: dict
    status: int
    response: str
    output: str | None = None
    """The scripted turn that the model wrote. None for a request outside the script."""
    seen: dict | None = None
    """What the engine received."""
    mask_allowed: bool | None = None


class Proxy(HTTPServer):
    """Serves one request at a time, so that a title's request cannot take the output of a turn.

    The outputs that are also in `cut` end as if `max_tokens` had run out.
    """

    def __init__(self, server, outputs, cut=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._script_id = uuid.uuid4().hex
        self.mark = f"[[script:{self._script_id}]]"
        self.exchanges = []
        self._server = server
        self._outputs = iter(outputs)
        self._cut = cut

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def pass_on(self, method, target, headers, body):
        path = target.partition("?")[0]
        if path not in GENERATING_PATHS:
            return self._server.http.request(method, target, headers=headers, content=body)
        request = json.loads(body)
        output = next(self._outputs, None) if request.get("tools") else None
        finish = "length" if output in self._cut else "stop"
        self._server.script(output or ASIDE, id=self._script_id, finish=finish, check_grammar=bool(output))
        response = self._server.http.request(method, target, headers=headers, content=body)
        exchange = Exchange(path, request, response.status_code, response.text, output)
        self.exchanges.append(exchange)
        if output and response.is_success:
            exchange.seen = self._server.seen(self.mark)
            exchange.mask_allowed = exchange.seen["grammar"] and self._server.mask_allowed(self.mark)
        return response


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = [pair for pair in self.headers.items() if pair[0].lower() not in HEADERS_OF_ONE_HOP]
        response = self.server.pass_on(self.command, self.path, headers, body)
        self.send_response(response.status_code)
        self.send_header("content-type", response.headers.get("content-type", "text/plain"))
        self.send_header("content-length", str(len(response.content)))
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_HEAD = do_POST

    def log_message(self, *_):
        """The exchanges are the record."""
