"""An MCP server on standard input and output, with one working tool beside a broken one.

    python mcp_server.py LOG

Each call is added to LOG as a line of JSON, so a test sees what really arrived.
"""

import json
import sys

TOOLS = [
    {
        "name": "search",
        "description": "Search the stock.",
        "inputSchema": {
            "type": "object",
            "properties": {"query": {"$ref": "#/$defs/Missing"}},
            "required": ["query"],
        },
    },
    {
        "name": "reserve",
        "description": "Reserve some of an article.",
        "inputSchema": {
            "type": "object",
            "properties": {
                # Codex sorts the keys, so the optional one has a name that stays first.
                "addons": {"type": "array", "items": {"type": "string"}},
                "article": {"type": "string"},
                "count": {"type": "integer"},
            },
            "required": ["article", "count"],
        },
    },
]


def receipt(arguments):
    return f"Reserved {arguments['count']} of article {arguments['article']}."


def answer(method, parameters, log):
    match method:
        case "initialize":
            result = {
                "protocolVersion": parameters["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shop", "version": "1"},
            }
        case "tools/list":
            result = {"tools": TOOLS}
        case "tools/call":
            print(json.dumps([parameters["name"], parameters["arguments"]]), file=log, flush=True)
            result = {"content": [{"type": "text", "text": receipt(parameters["arguments"])}]}
        case "ping":
            result = {}
        case _:
            return {"error": {"code": -32601, "message": f"Unknown method {method}."}}
    return {"result": result}


def main(log_path):
    with open(log_path, "a", encoding="utf-8") as log:
        for request in map(json.loads, sys.stdin):
            # A message without an id is a notification, which gets no answer.
            if "id" in request:
                body = answer(request["method"], request.get("params"), log)
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
