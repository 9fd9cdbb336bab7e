"""The session that every client is driven through: a task, and a second one after it resumes."""

import json
import sys
from dataclasses import dataclass

from tests.agents import mcp_server
from tests.agents.programs import Client
from tests.agents.proxy import Proxy
from tests.samples import call

FILE_NAME = "notes.txt"
# White space at both ends, escapes that must stay as written, and text that looks like JSON or markup.
FILE_TEXT = (
    '\n  {"id": 007, "path": "C:\\new\\u00e9"}\n\tif a < b && c: print(\'<b>$HOME</b>\')\n然后 🙂  \n\n'
)
# Each article is a string that would also read as a number.
PARALLEL_ORDERS = [{"article": "1.50", "count": 2, "addons": ["gift", "é"]}, {"article": "42", "count": 30}]
LATER_ORDER = {"article": "007", "count": 1}
TASKS = [f"Write {FILE_NAME} and reserve two articles.", "Reserve one more."]
BEFORE_SEARCH = "The shop's tools are not loaded."
ANSWERS = ["The file is written, and both are reserved.", "The third is reserved too."]


@dataclass
class Session:
    client: Client
    outputs: list
    """What the model was to write, turn by turn."""
    runs: list
    """The client's finished process, for each task."""
    exchanges: list
    mcp_calls: list

    @property
    def turns(self):
        return [exchange for exchange in self.exchanges if exchange.output]


def model_outputs(client):
    write = client.write_call(client.project / FILE_NAME, FILE_TEXT)
    searches = client.search_calls([client.mcp_prefix + tool["name"] for tool in mcp_server.TOOLS])
    reserve = client.mcp_prefix + "reserve"
    return [
        "The file comes first.</think>I will write it." + call(*write),
        *(f"{BEFORE_SEARCH}</think>" + call(*search) for search in searches),
        "Both orders can go at once.</think>" + "".join(call(reserve, order) for order in PARALLEL_ORDERS),
        "That was all.</think>" + ANSWERS[0],
        "One more order.</think>" + call(reserve, LATER_ORDER),
        "That was the last.</think>" + ANSWERS[1],
    ]


def drive(client, server, outputs, cut=()):
    mcp_log = client.home / "mcp-calls.jsonl"
    mcp_log.touch()
    with Proxy(server, outputs, cut) as proxy:
        client.set_up(proxy.url, [sys.executable, mcp_server.__file__, str(mcp_log)])
        runs = [client.run(f"{TASKS[0]} {proxy.mark}", resume=False), client.run(TASKS[1], resume=True)]
    mcp_calls = [json.loads(line) for line in mcp_log.read_bytes().splitlines()]
    return Session(client, outputs, runs, proxy.exchanges, mcp_calls)
