"""A scripted model server that speaks Chat Completions and Responses."""

import base64
import io
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    """A reply that calls a tool."""

    name: str
    arguments: dict | str
    text: str = ""


@dataclass
class Cut:
    """A reply that the output limit ended."""

    text: str = ""


@dataclass
class Http:
    """Any other response. With `drip`, one byte is sent every so many seconds."""

    status: int
    body: str = '{"error": {"message": "scripted failure"}}'
    headers: dict = field(default_factory=dict)
    drip: float = 0


@dataclass
class Asked:
    """One request, as the server saw it."""

    path: str
    headers: dict
    body: dict
    at: float

    @property
    def role(self):
        return self.headers.get("x-skillvigil-role")

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def text(self):
        return "\n".join(_text(m.get("content") or m.get("output") or "") for m in self.messages)

    @property
    def prompt(self):
        return _texts(next(m["content"] for m in self.messages if m.get("role") == "user"))[0]

    @property
    def pictures(self):
        """The bytes of every image part."""
        parts = (part for m in self.messages if isinstance(m.get("content"), list) for part in m["content"])
        images = (part["image_url"] for part in parts if "image_url" in part)
        urls = (image if isinstance(image, str) else image["url"] for image in images)
        return [base64.b64decode(url.partition(";base64,")[2], validate=True) for url in urls]

    @property
    def results(self):
        """What the tools have returned so far."""
        returned = (m for m in self.messages if m.get("role") == "tool" or "output" in m)
        return [m.get("content") or m.get("output") for m in returned]

    @property
    def skill(self):
        named = re.search(r"The user has the skill (.+) in mind", self.messages[0]["content"])
        return named and named[1]


def _texts(content):
    """A message's content is a string or a list of parts."""
    return [part["text"] for part in content if "text" in part] if isinstance(content, list) else [content]


def _text(content):
    return "\n".join(map(str, _texts(content)))


def bash(command):
    return Call("bash", {"command": command})


def load(name=None):
    return lambda asked: Call("load_skill", {"name": name or asked.skill})


def relay(asked):
    """Answers with what the last tool returned."""
    return asked.results[-1]


def steps(*replies):
    """An agent that gives these replies in turn. One that is a function gets the request."""

    def agent(asked):
        reply = replies[min(len(asked.results), len(replies) - 1)]
        return reply(asked) if callable(reply) else reply

    return agent


def verdict(outcome="pass", quote=None, symptom=None, met=None, reason="scripted reason", blame=None):
    """A judge. By default it quotes the agent's last answer and answers every criterion."""

    def judge(asked):
        dossier = _texts(asked.messages[1]["content"])[0]
        marker = re.match(r"The marker is (<\w+>)", dossier)[1]
        parts = [part.partition("\n") for part in dossier.split(f"\n\n{marker} ")]
        said = [body for title, _, body in parts if title == "AGENT SAID"]
        numbered = re.search(rf"{marker} NUMBERED CRITERIA \((\d+)\)", dossier)
        answers = [outcome == "pass"] * int(numbered[1] if numbered else 0) if met is None else met
        return json.dumps(
            {
                "verdict": outcome,
                "symptom_class": symptom or ("success" if outcome == "pass" else "wrong-output"),
                "reason": reason,
                "confidence": 0.9,
                "evidence_quote": said[-1][:80] if quote is None else quote,
                "criteria": [{"text": f"criterion {n}", "met": answer} for n, answer in enumerate(answers)],
                **({"blame": blame} if blame else {}),
            }
        )

    return judge


def capable(asked):
    """Does each task that `doctor` sets."""
    if "The marker is" in asked.text:
        return verdict("pass" if "is 42.\n" in asked.text.rpartition("AGENT SAID")[2] else "fail")(asked)
    if asked.pictures:
        return ", ".join(_stripes(asked.pictures[0]))
    if command := re.search(r"shell command `(.+?)`", asked.text):
        return steps(bash(command[1]), relay)(asked)
    return " ".join(re.findall(r"Code (\d+)", asked.text))


def _stripes(data):
    from PIL import Image

    names = {(1, 0, 0): "red", (0, 1, 0): "green", (0, 0, 1): "blue", (1, 1, 0): "yellow", (0, 0, 0): "black"}
    stripes = Image.open(io.BytesIO(data)).resize((3, 1), Image.Resampling.NEAREST)
    return [names[tuple(value // 128 for value in stripes.getpixel((x, 0)))] for x in range(3)]


def in_turn(*scripts):
    """Each request gets the next of these; the last one stays."""
    queue = list(scripts)

    def script(asked):
        reply = queue.pop(0) if len(queue) > 1 else queue[0]
        return reply(asked) if callable(reply) else reply

    return script


class ScriptedModel:
    """Set `agent`, `judge`, `health` or any other role to a reply, or to a function of the request."""

    def __init__(self):
        self.agent = steps(load(), bash('"$SKILL_DIR/scripts/run.sh"'), relay)
        self.judge = verdict()
        self.health = "OK"
        self.doctor = capable
        self.page = Http(404)  # the answer to any GET
        self.usage = {}  # replaces or adds to the token counts of a reply that is not streamed
        self.requests = []
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def stall(self, _asked):
        self.closing.wait(120)
        return Http(500)

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.monotonic())
        model.requests.append(asked)
        reply = getattr(model, asked.role)
        reply = reply(asked) if callable(reply) else reply
        if not isinstance(reply, Http):
            shape = _response if self.path.endswith("/responses") else _completion
            body = shape(reply, f"call_{len(asked.messages)}")
            reply = Http(200, json.dumps(body | {"usage": body["usage"] | model.usage}))
        self._send(reply)

    def do_GET(self):
        page = self.server.model.page
        self._send(page(self.path) if callable(page) else page)

    def _send(self, reply):
        data = reply.body.encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in [bytes([byte]) for byte in data] if reply.drip else [data]:
            self.wfile.write(chunk)
            if reply.drip and self.server.model.closing.wait(reply.drip):
                return

    def log_message(self, *_):
        pass


def _function(call):
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    return {"name": call.name, "arguments": arguments}


def _completion(reply, call_id):
    message = {"role": "assistant", "content": reply if isinstance(reply, str) else reply.text}
    if isinstance(reply, Call):
        message["tool_calls"] = [{"id": call_id, "type": "function", "function": _function(reply)}]
    finish = {Call: "tool_calls", Cut: "length", str: "stop"}[type(reply)]
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def _response(reply, call_id):
    output = [{"type": "reasoning", "id": "rs_1", "summary": []}]
    if text := reply if isinstance(reply, str) else reply.text:
        output.append(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        )
    if isinstance(reply, Call):
        output.append({"type": "function_call", "call_id": call_id, **_function(reply)})
    return {
        "status": "incomplete" if isinstance(reply, Cut) else "completed",
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
