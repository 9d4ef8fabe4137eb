"""A web service on this machine's loopback, which counts the connections that reach it."""

import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

slow = pytest.mark.skipif(not os.environ.get("SKILLVIGIL_ALL_SCENARIOS"), reason="run by `make test-network`")


class Service(ThreadingHTTPServer):
    """`answer` gets the handler, with its `body`. It returns a body, or a status, headers and a body."""

    daemon_threads = True

    def __init__(self, answer=lambda request: "42 from the real service", certificate_in=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.connections = 0
        self.port = self.server_address[1]
        self.url = f"https://localhost:{self.port}" if certificate_in else f"http://127.0.0.1:{self.port}"
        if certificate_in:
            self.certificate, key = certificate_in / "service.pem", certificate_in / "service.key"
            make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
            files = ["-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", self.certificate]
            subprocess.run([*make.split(), *files], check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        answer = self.server.answer(self)
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        if not isinstance(body, str | bytes):
            headers, body = {"Content-Type": "application/json", **headers}, json.dumps(body, separators=",:")
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
