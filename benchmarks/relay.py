"""A Chat Completions endpoint on loopback, at which a person or a capable model answers by hand.

    python benchmarks/relay.py serve DIR --port 8700    # then: --base-url http://127.0.0.1:8700/v1
    python benchmarks/relay.py next DIR agent           # the waiting requests of one role
    echo 'ls' | python benchmarks/relay.py reply DIR ID --tool bash
    echo 'Done.' | python benchmarks/relay.py reply DIR ID --text
    python benchmarks/relay.py stop DIR

Each request is kept as DIR/ID.request, and its reply as DIR/ID.reply. One reader takes each role.
"""

import argparse
import base64
import json
import mimetypes
import select
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

OUTPUT_LIMIT = 22_000  # characters; the rest of 25,000 is left for the paths of longer requests
POLL_SECONDS = 0.2


def write_json(path, value):
    draft = path.with_name(path.name + ".draft")
    draft.write_text(json.dumps(value))
    draft.replace(path)


def read_json(path):
    return json.loads(path.read_text())


def comparable(messages):
    """Clients differ in how they send back empty content, so a reply is known by its text and call ids."""
    return [
        (m["role"], m.get("content") or "", [call["id"] for call in m.get("tool_calls") or ()])
        for m in messages
    ]


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, folder, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.folder = folder
        self.lock = threading.Lock()
        self.last_id = max((int(path.stem) for path in folder.glob("*.request")), default=0)
        self.histories = {}  # conversation: its messages up to its last reply

    def enqueue(self, role, body):
        messages = comparable(body["messages"])
        with self.lock:
            self.last_id += 1
            known = (n for n, history in self.histories.items() if messages[: len(history)] == history)
            conversation = next(known, self.last_id)  # a new one takes the id of its first request
            seen = len(self.histories.pop(conversation, ()))
            request = {"role": role, "conversation": conversation, "seen": seen, "body": body}
            path = self.folder / f"{self.last_id}.request"
            write_json(path, request)
        return path, conversation


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        role = self.headers.get("X-Skillvigil-Role", "agent")
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404, "Only Chat Completions is served")
        if role == "health":
            return self.answer({"role": "assistant", "content": "OK"})
        try:
            body = json.loads(data)
            path, conversation = self.server.enqueue(role, body)
        except (ValueError, KeyError, TypeError):
            return self.send_error(400, "The body is not a Chat Completions request")
        while not path.with_suffix(".reply").exists():
            if select.select([self.connection], [], [], POLL_SECONDS)[0]:  # the client hung up
                return path.with_suffix(".dropped").touch()
        message = read_json(path.with_suffix(".reply"))
        with self.server.lock:
            self.server.histories[conversation] = comparable([*body["messages"], message])
        return self.answer(message)

    def answer(self, message):
        reason = "tool_calls" if message.get("tool_calls") else "stop"
        choice = {"index": 0, "message": message, "finish_reason": reason}
        data = json.dumps({"object": "chat.completion", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def serve(args):
    args.dir.mkdir(parents=True, exist_ok=True)
    (args.dir / "stop").unlink(missing_ok=True)
    for path in args.dir.glob("*.request"):
        if is_waiting(path):  # its client went with an earlier server
            path.with_suffix(".dropped").touch()
    server = Server(args.dir, args.port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    while not (args.dir / "stop").exists():
        time.sleep(POLL_SECONDS)


def is_waiting(path):
    return path.exists() and not any(path.with_suffix(end).exists() for end in (".reply", ".dropped"))


def render_part(part, stem):
    if "image_url" not in part:
        return part.get("text") or json.dumps(part)
    url = part["image_url"]["url"]
    if not url.startswith("data:"):
        return f"[image: {url}]"
    header, _, data = url.removeprefix("data:").partition(",")
    path = stem.with_suffix(mimetypes.guess_extension(header.split(";")[0]) or ".bin")
    path.write_bytes(base64.b64decode(data))
    return f"[image: {path}]"


def render(path, request):
    body, seen = request["body"], request["seen"]
    state = "continued" if seen else "new"
    lines = [f"===== request {path.stem}, conversation {request['conversation']} ({state}) ====="]
    for index, message in enumerate(body["messages"][seen:], seen):
        content = message.get("content") or ""
        parts = content if isinstance(content, list) else [{"text": content}] if content else []
        lines.append(f"--- {message['role']} ---")
        lines += [render_part(p, path.with_name(f"{path.stem}-{index}-{n}")) for n, p in enumerate(parts)]
        lines += [json.dumps(call["function"]) for call in message.get("tool_calls") or ()]
    for key in ("tools", "response_format"):
        if not seen and body.get(key):
            lines += [f"--- {key} ---", json.dumps(body[key], ensure_ascii=False)]
    return "\n".join(lines).encode(errors="replace").decode() + "\n"


def waiting_requests(folder, role):
    paths = sorted(filter(is_waiting, folder.glob("*.request")), key=lambda path: int(path.stem))
    return [(path, request) for path in paths if (request := read_json(path))["role"] == role]


def show_next(args):
    deadline = time.monotonic() + args.wait
    while not (args.dir / "stop").exists():
        if requests := waiting_requests(args.dir, args.role):
            return print_requests(requests)
        if time.monotonic() > deadline:
            return print("Nothing is waiting yet. Run this command again.")
        time.sleep(POLL_SECONDS)
    return print("DONE")


def print_requests(requests):
    room = OUTPUT_LIMIT
    for path, request in requests:
        text = render(path, request)
        if len(text) > room:
            file = path.with_suffix(".txt")
            file.write_text(text, encoding="utf-8")
            text = f"{text.splitlines()[0]}\nRead all {len(text)} characters of it in {file}\n"
        room -= len(text) + 1
        if room < -2_000:
            return print("More requests are waiting. Answer these first.")
        print(text)
    return None


def tool_arguments(body, name, text):
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools") or ()}
    if name not in tools:
        sys.exit(f"This request has no tool {name!r}. Its tools: {', '.join(tools) or 'none'}.")
    names = list(tools[name].get("parameters", {}).get("properties", ()))
    return json.dumps({names[0]: text}) if len(names) == 1 else checked_json(text)


def checked_json(text):
    try:
        json.loads(text)
    except ValueError as error:
        sys.exit(f"This reply must be JSON, and was not sent: {error}")
    return text


def reply(args):
    path = args.dir / f"{args.id}.request"
    if not is_waiting(path):
        sys.exit(f"Request {args.id} is not waiting: it is unknown, answered, or its client has gone.")
    body, text = read_json(path)["body"], sys.stdin.read().removesuffix("\n")
    if args.tool:
        function = {"name": args.tool, "arguments": tool_arguments(body, args.tool, text)}
        call = {"id": f"call_{args.id}", "type": "function", "function": function}
        message = {"content": None, "tool_calls": [call]}
    else:
        message = {"content": checked_json(text) if body.get("response_format") else text}
    write_json(path.with_suffix(".reply"), {"role": "assistant", **message})


def stop(args):
    (args.dir / "stop").touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    subparsers = parser.add_subparsers(required=True)
    commands = {}
    for name, run in {"serve": serve, "next": show_next, "reply": reply, "stop": stop}.items():
        commands[name] = subparsers.add_parser(name)
        commands[name].add_argument("dir", type=lambda text: Path(text).resolve())
        commands[name].set_defaults(run=run)
    commands["serve"].add_argument("--port", type=int, default=0)
    commands["next"].add_argument("role", help="agent, judge, or another X-Skillvigil-Role")
    commands["next"].add_argument("--wait", type=float, default=480, help="seconds; default: 480")
    commands["reply"].add_argument("id", type=int)
    kind = commands["reply"].add_mutually_exclusive_group(required=True)
    kind.add_argument("--text", action="store_true", help="stdin is the reply's text")
    kind.add_argument("--tool", help="stdin is the tool's only argument, or else its arguments as JSON")
    args = parser.parse_args()
    if args.run is not serve and not args.dir.is_dir():
        sys.exit(f"{args.dir} is not a folder. Start `serve` on it first.")
    args.run(args)


if __name__ == "__main__":
    main()
