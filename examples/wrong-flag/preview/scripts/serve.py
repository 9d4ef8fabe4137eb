"""Serves a folder on loopback."""

import argparse
import os
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("--foreground", action="store_true", help="do not return until it is stopped")
args = parser.parse_args()

server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=args.folder))
print(f"http://127.0.0.1:{server.server_port}/", flush=True)
if args.foreground or not os.fork():
    server.serve_forever()
