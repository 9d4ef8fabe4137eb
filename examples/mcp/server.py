"""An MCP server with one tool. It uses no SDK, so that the example needs no `setup`."""

import json
import sys

STOCK = {"tea": 140, "coffee": 3, "cocoa": 27}
TOOL = {
    "name": "count",
    "description": "Returns how many boxes of an item are in stock.",
    "inputSchema": {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]},
}


def count(item):
    text = f"{STOCK[item]} boxes of {item}" if item in STOCK else f"The items are {', '.join(STOCK)}."
    return {"content": [{"type": "text", "text": text}], "isError": item not in STOCK}


def answer(method, params):
    if method == "initialize":
        server = {"name": "stock", "version": "1.0"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
        }
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        return {"result": count(str(params["arguments"].get("item")).lower())}
    return {"error": {"code": -32601, "message": f"There is no method {method}."}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
