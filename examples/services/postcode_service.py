"""The service that the `postcode` skill calls. With `--changed`, it has renamed a field."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

FIELD = "postcode" if "--changed" in sys.argv else "zip"


class Places(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = "district=gangnam" in self.path
        body = json.dumps({"district": "Gangnam", FIELD: "06236"} if is_known else {}, separators=(",", ":"))
        self.send_response(200 if is_known else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())


HTTPServer(("127.0.0.1", 8765), Places).serve_forever()
