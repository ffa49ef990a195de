"""An MCP server with more tools, and longer names, than OpenAI takes."""

import json
import sys

TOOLS = [
    {"name": f"number{n}{'_long' * 12}", "description": "-", "inputSchema": {"type": "object"}} for n in range(150)
]

for request in map(json.loads, sys.stdin):
    given = request.get("params", {})
    results = {
        "initialize": given | {"capabilities": {"tools": {}}, "serverInfo": {"name": "many", "version": "1"}},
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": f"called {given.get('name')}"}]},
    }
    if "id" in request:
        print(
            json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}),
            flush=True,
        )
