"""The control port of `vllm_engine.py`. It runs in the engine process, so it serves beside any frontend.

It answers `/rig/script` and `/rig/seen/ID` as `vllm_server.py` does, and passes everything else on to vLLM.
"""

import http.client
import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

scripts, seen = {}, {}


def take_port(flags):
    """Keep the `--port` of `flags` for the door, and give vLLM another in its place."""
    at = flags.index("--port") + 1
    with socket.create_server(("127.0.0.1", 0)) as probe:
        os.environ["RIG_DOOR_PORT"], os.environ["RIG_HOST_PORT"] = flags[at], str(probe.getsockname()[1])
    flags[at] = os.environ["RIG_HOST_PORT"]


def open_door():
    """Does nothing for an engine that has no port, such as an offline one."""
    if "RIG_DOOR_PORT" in os.environ:
        door = _Door(("127.0.0.1", int(os.environ["RIG_DOOR_PORT"])), _Handler)
        threading.Thread(target=door.serve_forever, daemon=True).start()


class _Door(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/rig/script":
            script = json.loads(body)
            scripts[script["id"]] = script
            status, kind, reply = 200, "application/json", b"{}"
        elif self.path.startswith("/rig/seen/"):
            record = seen.get(self.path.removeprefix("/rig/seen/"))
            status, kind, reply = (200 if record else 404), "application/json", json.dumps(record).encode()
        else:
            status, kind, reply = self._pass_on(body)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = answer

    def _pass_on(self, body):
        host = http.client.HTTPConnection("127.0.0.1", int(os.environ["RIG_HOST_PORT"]))
        try:
            host.request(self.command, self.path, body or None, {"Content-Type": "application/json"})
            response = host.getresponse()
            return response.status, response.getheader("Content-Type", "text/plain"), response.read()
        except ConnectionError as error:  # The engine is up before the frontend.
            return 502, "text/plain", str(error).encode()
        finally:
            host.close()

    def log_message(self, *_):
        pass
