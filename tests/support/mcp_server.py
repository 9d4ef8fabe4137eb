"""A small MCP server that shares no code with the SDK. Run it for stdio, or use `Remote` for HTTP."""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import urlopen

SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}}
TOOLS = {
    "create": lambda title, _: f"#7 {title}",
    "whoami": lambda _, token: f"token {token} of {len(token)} characters",
    "save": lambda title, _: (
        f"{Path(os.environ['WORKSPACE'], 'issue.txt').write_text(title)} from {Path.cwd()}"
    ),
    "refuse": lambda title, _: {"content": [{"type": "text", "text": title}], "isError": True},
    "crash": lambda *_: {}["assignee"],
    "fetch": lambda url, _: fetch(url),
    "hang": lambda *_: time.sleep(600),
    "flood": lambda *_: "x" * 17 * 1024**2,
}


def fetch(url):
    try:
        return urlopen(url, timeout=20).read().decode()
    except OSError as error:
        return str(error)


def answer(request, token):
    params = request.get("params") or {}
    match request["method"]:
        case "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "issues", "version": "1"},
                "instructions": "Titles are short.",
            }
        case "tools/list":  # in two pages
            names = [*TOOLS][2:] if params.get("cursor") else [*TOOLS][:2]
            tools = [{"name": name, "description": f"Does {name}.", "inputSchema": SCHEMA} for name in names]
            result = {"tools": tools} | ({} if params.get("cursor") else {"nextCursor": "more"})
        case "tools/call":
            result = TOOLS[params["name"]]((params.get("arguments") or {}).get("title"), token)
            result = {"content": [{"type": "text", "text": result}]} if isinstance(result, str) else result
        case _:
            return None
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class Remote(ThreadingHTTPServer):
    """Set `status` to refuse every request, or `call_status` to refuse the calls of tools."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.status = self.call_status = None
        self.authorizations = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.authorizations.append(authorization := self.headers.get("Authorization", ""))
        status = self.server.status or (request["method"] == "tools/call" and self.server.call_status)
        body = b"" if status else (answer(request, authorization) or "").encode()
        self.send_response(status or (200 if body else 202))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    print("A banner, which is not JSON", flush=True)
    for line in sys.stdin:
        if reply := answer(json.loads(line), os.environ.get("TOKEN", "")):
            print(reply, flush=True)
