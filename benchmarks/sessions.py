"""A coding agent's session, and the request that each API sends for one of its turns."""

import json
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

from benchmarks.workloads import on_the_wire
from tests.rig.data import DATA
from tests.rig.model import tokenizer

_LIBRARY = Path(sysconfig.get_path("stdlib"))
_WORDS = " ".join(topics[name] for name in sorted(topics)).split()


class Turn(NamedTuple):
    id: str
    reasoning: str
    tool: str
    arguments: dict
    result: str
    """It ends in the mark of the next turn's script."""

    @property
    def output(self):
        return on_the_wire(self.reasoning, "", [(self.tool, self.arguments)])


class Session(NamedTuple):
    tools: list
    system: str
    task: str
    turns: list


def agent_tools(rng):
    """OpenCode's ten, and twenty from MCP servers."""

    def read(pattern):
        lines = (line for path in sorted(DATA.glob(pattern)) for line in path.read_bytes().splitlines())
        return {tool["name"]: tool for tool in (json.loads(line)["tool"]["function"] for line in lines)}

    own, served = read("tools/agent-opencode.jsonl"), read("tools/mcp-*.jsonl")
    extra = [tool for name, tool in served.items() if name not in own and len(str(tool)) < 1200]
    return [*own.values(), *rng.sample(extra, 20)]


def new_session(rng, tools, tokens):
    """It grows by reasoning, a call and a piece of the standard library, until it has that many tokens."""
    files = [path for path in sorted(_LIBRARY.glob("*.py")) if path.stat().st_size > 20_000]
    name = f"s{rng.getrandbits(32)}"

    def prose(length):
        start = rng.randrange(len(_WORDS) - length)
        return " ".join(_WORDS[start : start + length])

    def step():
        path = rng.choice(files)
        lines = path.read_text(errors="replace").splitlines()
        start, length = rng.randrange(len(lines) - 300), rng.randrange(40, 300)
        shown = "\n".join(f"{n + 1}: {lines[n]}" for n in range(start, start + length))
        file, old = f"/repo/{path.name}", "\n".join(lines[start : start + 8]).strip()
        read = "read", {"filePath": file, "offset": start + 1, "limit": length}, shown
        bash = (
            "bash",
            {"command": f"git grep -n -A{length // 4} {path.stem} | head"},
            shown[: len(shown) // 4],
        )
        edit = "edit", {"filePath": file, "oldString": old, "newString": old + "  # checked"}, "Done."
        return rng.choices([read, bash, edit], [5, 3, 2])[0]

    session = Session(tools, prose(300), f"{prose(60)} [[script:{name}-0]]", [])
    size = len(tokenizer().encode(json.dumps(tools) + session.system))
    while size < tokens:
        (tool, arguments, result), n = step(), len(session.turns)
        thought = prose(rng.randrange(20, 160))
        turn = Turn(f"{name}-{n}", thought, tool, arguments, f"{result}\n[[script:{name}-{n + 1}]]")
        size += len(tokenizer().encode(turn.output + turn.result))
        session.turns.append(turn)
    return session


def chat(session, history):
    said = [{"role": "system", "content": session.system}, {"role": "user", "content": session.task}]
    for turn in history:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        calls = [{"id": turn.id, "type": "function", "function": function}]
        thought = {"reasoning": turn.reasoning, "reasoning_content": turn.reasoning}
        said.append({"role": "assistant", "content": "", **thought, "tool_calls": calls})
        said.append({"role": "tool", "tool_call_id": turn.id, "content": turn.result})
    tools = [{"type": "function", "function": tool} for tool in session.tools]
    options = {"max_tokens": 4096, "stream_options": {"include_usage": True}}
    return "/v1/chat/completions", {"messages": said, "tools": tools, **options}


def messages(session, history):
    said = [{"role": "user", "content": session.task}]
    for turn in history:
        thought = {"type": "thinking", "thinking": turn.reasoning, "signature": ""}
        call = {"type": "tool_use", "id": turn.id, "name": turn.tool, "input": turn.arguments}
        result = {"type": "tool_result", "tool_use_id": turn.id, "content": turn.result}
        said += [{"role": "assistant", "content": [thought, call]}, {"role": "user", "content": [result]}]
    tools = [
        {"name": tool["name"], "description": tool.get("description", ""), "input_schema": tool["parameters"]}
        for tool in session.tools
    ]
    return "/v1/messages", {"system": session.system, "messages": said, "tools": tools, "max_tokens": 4096}


def responses(session, history):
    said = [{"role": "user", "content": session.task}]
    for turn in history:
        thought = [{"type": "reasoning_text", "text": turn.reasoning}]
        arguments = json.dumps(turn.arguments)
        said += [
            {"type": "reasoning", "id": f"rs_{turn.id}", "summary": [], "content": thought},
            {"type": "function_call", "call_id": turn.id, "name": turn.tool, "arguments": arguments},
            {"type": "function_call_output", "call_id": turn.id, "output": turn.result},
        ]
    tools = [{"type": "function", **tool} for tool in session.tools]
    options = {"max_output_tokens": 4096, "store": False}
    return "/v1/responses", {"instructions": session.system, "input": said, "tools": tools, **options}
