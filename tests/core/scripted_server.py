"""A server for `verify` to probe. It speaks the three APIs, and a test scripts what it answers."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from glm_plugin.cli.verify.probes import MARKED_FILE, REFERENCE

API_PATHS = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}


@dataclass
class Said:
    """A reply, before an API gives it a form. A call is a name and its arguments."""

    content: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = "Hm."
    cut: bool = False


@dataclass
class Raw:
    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict | None

    @property
    def api(self):
        return next((api for api, path in API_PATHS.items() if self.route.endswith(path)), None)

    @property
    def route(self):
        return self.path.partition("?")[0]


RIGHT = {
    "call": Said(calls=[("get_weather", {"city": "Porto", "days": 3})]),
    "preferences": Said(calls=[("collect_preferences", {"items": [{"prompt": "Where?", "tag": "place"}]})]),
    "strict preferences": Said(
        calls=[("collect_preferences", {"items": [{"prompt": "When?", "tag": "day"}]})]
    ),
    "parallel calls": Said(calls=[("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Lima"})]),
    "no arguments": Said(calls=[("current_time", {})]),
    "markers in a file": Said(calls=[("write_file", {"path": "tags.py", "content": MARKED_FILE})]),
    "plain answer": Said("51, with no `<tool_call>`."),
    "second turn": Said(f"It is {REFERENCE}."),
    None: Said("Hello."),
}
_CUES = {
    "3-day": "call",
    '"strict": true': "strict preferences",
    "weekend": "preferences",
    "Oslo": "parallel calls",
    "What time": "no arguments",
    "tags.py": "markers in a file",
    "17 times": "plain answer",
    REFERENCE: "second turn",
}


def kind_of(request):
    """Which of the built-in checks a request belongs to."""
    return next((kind for cue, kind in _CUES.items() if cue in json.dumps(request)), None)


class ScriptedServer(ThreadingHTTPServer):
    """`script` gets each request, and returns a `Said`, a `Raw`, or None for the right answer."""

    request_queue_size = 64

    def __init__(self, script=lambda received: None, prefix=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.prefix = script, prefix
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, received):
        self.received.append(received)
        said = self.script(received)
        if isinstance(said, Raw):
            return said
        if received.route == f"{self.prefix}/v1/models":
            return Raw(200, '{"data": [{"id": "glm"}]}')
        if received.route != f"{self.prefix}/v1/{API_PATHS.get(received.api)}":
            return Raw(404)
        write = {"chat": _chat, "responses": _responses, "messages": _messages}[received.api]
        whole, events = write(said or RIGHT[kind_of(received.body)])
        return Raw(200, stream_of(events) if received.body.get("stream") else json.dumps(whole))


def stream_of(events):
    return "".join(f": ping\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Received(self.path, headers, json.loads(sent) if sent else None))
        self.send_response(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(said):
    finish = "length" if said.cut else "tool_calls" if said.calls else "stop"
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in said.calls]
    message = {
        "reasoning_content": said.reasoning,
        "content": said.content or None,
        "tool_calls": [{"function": function} for function in functions],
    }
    deltas = [{"reasoning": said.reasoning}, *({"content": half} for half in _halves(said.content))]
    for index, function in enumerate(functions):
        pieces = [
            {"name": function["name"]},
            *({"arguments": half} for half in _halves(function["arguments"])),
        ]
        deltas += [{"tool_calls": [{"index": index, "function": piece}]} for piece in pieces]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    events = [*({"choices": [choice]} for choice in choices), {"choices": [], "usage": {}}]
    return {"choices": [{"message": message, "finish_reason": finish}]}, events


def _responses(said):
    output = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": said.reasoning}]},
        {"type": "message", "content": [{"type": "output_text", "text": said.content}]},
    ]
    events = [{"type": "response.output_text.delta", "delta": half} for half in _halves(said.content)]
    for name, arguments in said.calls:
        events += [
            {"type": "response.function_call_arguments.delta", "output_index": len(output), "delta": half}
            for half in _halves(json.dumps(arguments, indent=1))
        ]
        output.append({"type": "function_call", "name": name, "arguments": json.dumps(arguments)})
    response = {"status": "incomplete" if said.cut else "completed", "output": output, "error": None}
    return response, [*events, {"type": f"response.{response['status']}", "response": response}]


def _messages(said):
    reason = "max_tokens" if said.cut else "tool_use" if said.calls else "end_turn"
    blocks = [{"type": "thinking", "thinking": said.reasoning}, {"type": "text", "text": said.content}]
    blocks += [{"type": "tool_use", "name": name, "input": arguments} for name, arguments in said.calls]
    events = [{"type": "message_start", "message": {"content": []}}]
    for index, block in enumerate(blocks):
        if block["type"] == "tool_use":
            opening, key, text = {**block, "input": {}}, "partial_json", json.dumps(block["input"])
        else:
            opening, key, text = {**block, block["type"]: ""}, block["type"], block[block["type"]]
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        if text != "{}":
            events += [
                {"type": "content_block_delta", "index": index, "delta": {key: h}} for h in _halves(text)
            ]
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}})
    return {"content": blocks, "stop_reason": reason}, events
