"""A network of its own, with a name server and a few services, so that no lookup leaves the machine."""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ADDRESSES = {"api.example.test": "127.0.0.7", "other.example.test": "127.0.0.8"}
WEB_PORT, PROXY_PORT, CLOSED_PORT, SILENT_PORT = 8080, 3128, 8081, 8082
_UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
_SET_FLAGS, _UP, _BIND = 0x8914, 1, 4096


def run_file_inside(file, *args):
    """Runs a Python file in new namespaces. It must call `start` first."""
    if sys.platform != "linux" or subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([*_UNSHARE, sys.executable, file, *args], env=env, check=True)


def start(folder):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    settings = folder / "resolv.conf"
    settings.write_text("nameserver 127.0.0.1\nsearch corp.test\noptions timeout:1 attempts:1\n")
    assert ctypes.CDLL(None).mount(bytes(settings), b"/etc/resolv.conf", None, _BIND, None) == 0
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    threading.Thread(target=_answer_lookups, args=(names,), daemon=True).start()
    for port in (WEB_PORT, PROXY_PORT):
        threading.Thread(target=ThreadingHTTPServer(("", port), _Handler).serve_forever, daemon=True).start()
    return socket.create_server(("", SILENT_PORT))  # it accepts connections for as long as it is kept


def _answer_lookups(server):
    while True:
        question, client = server.recvfrom(512)
        end = question.index(0, 12)
        name = "".join(chr(byte) if byte > 32 else "." for byte in question[13:end])
        address = ADDRESSES.get(name)
        records = b""
        if address and question[end + 2] == 1:
            records = struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(address)
        header = struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(records), 0, 0)
        server.sendto(question[:2] + header + question[12 : end + 5] + records, client)


class _Handler(BaseHTTPRequestHandler):
    """Answers with the status that ends the path. As a proxy, it can open no tunnel."""

    def do_GET(self):
        self.send_response(int(self.path[-3:]))
        self.send_header("Content-Length", "11")
        self.end_headers()
        self.wfile.write(b"all is well")

    def do_CONNECT(self):
        self.send_error(502)

    def log_message(self, *_):
        pass
