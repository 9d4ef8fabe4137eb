"""GitHub's issue API on loopback, with its limits, and with faults on demand."""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPO = "acme/skills"
TOKEN = "ghs_stubbed0123456789"
BOT = "github-actions[bot]"
FORBIDDEN = "Resource not accessible by integration"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: dict


@dataclass
class Fault:
    """Answers in the API's place. With no status the connection is dropped."""

    status: int | None = None
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    done: bool = False  # the request is carried out first, and only its reply is spoilt
    raw: bytes | None = None


class GitHubStub:
    def __init__(self):
        self.reset()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def reset(self):
        self.issues = []
        self.all_comments = []
        self.requests = []
        self.login = BOT
        self.may_label = True
        self.fault: Callable[[Request], Fault | None] = lambda request: None

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, method, path, *faults, always=False):
        """The next requests that match get these faults, one each."""
        queue = list(faults)

        def fault(request):
            if queue and re.fullmatch(method, request.method) and re.search(path, request.path):
                return queue[0] if always else queue.pop(0)
            return None

        self.fault = fault

    def add_issue(self, title, body="", author="someone", labels=(), pull=False):
        issue = {
            "number": len(self.issues) + 1,
            "title": title,
            "body": body,
            "user": {"login": author},
            "labels": [{"name": name} for name in labels],
            "state": "open",
            "state_reason": None,
            "closed_at": None,
            "locked": False,
        }
        self.issues.append(issue | ({"pull_request": {"url": "pull"}} if pull else {}))
        return self.issues[-1]

    def add_comment(self, number, body, author="someone"):
        comment = {"id": len(self.all_comments) + 1, "on": number, "body": body, "user": {"login": author}}
        self.all_comments.append(comment)
        return comment

    def close_issue(self, issue, reason="completed", days_ago=0):
        closed_at = (datetime.now(UTC) - timedelta(days_ago)).isoformat()
        issue.update(state="closed", state_reason=reason, closed_at=closed_at)

    def comments(self, number):
        return [comment["body"] for comment in self.all_comments if comment["on"] == number]

    @property
    def open(self):
        return [issue for issue in self.issues if issue["state"] == "open"]

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def answer(self, request):
        """A status, the JSON and any headers."""
        if request.path == "/user":
            return _no(403, FORBIDDEN) if self.login.endswith("[bot]") else (200, {"login": self.login}, {})
        route = re.fullmatch(rf"/repos/{REPO}(/issues)?(/comments)?(?:/(\d+))?(/comments)?", request.path)
        if not route:
            return _no(404, "Not Found")
        if _invalid(request.body):
            return _no(422, "Validation Failed")
        in_issues, one_comment, number, in_comments = route.groups()
        if not in_issues:
            return 200, {"default_branch": "main"}, {}
        if not number:
            return self._list(request) if request.method == "GET" else self._create(request.body)
        things = self.all_comments if one_comment else self.issues
        if int(number) > len(things):
            return _no(404, "Not Found")
        thing = things[int(number) - 1]
        if not in_comments:
            return self._edit(thing, request.body)
        if request.method == "GET":
            return self._page(request, [c for c in self.all_comments if c["on"] == thing["number"]])
        if thing["locked"]:
            return _no(403, "Unable to create comment because issue is locked.")
        return 201, self.add_comment(thing["number"], request.body["body"], self.login), {}

    def _list(self, request):
        wanted = set(filter(None, request.query.get("labels", "").lower().split(",")))
        found = [
            issue
            for issue in reversed(self.issues)
            if request.query.get("state", "open") in ("all", issue["state"])
            and request.query.get("creator") in (None, issue["user"]["login"])
            and wanted <= {label["name"].lower() for label in issue["labels"]}
        ]
        return self._page(request, found)

    def _page(self, request, items):
        size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        following = f'<{self.url}{request.path}?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        headers = {"Link": following} if len(items) > size * page else {}
        return 200, items[size * (page - 1) : size * page], headers

    def _create(self, body):
        labels = body.get("labels", ()) if self.may_label else ()
        return 201, self.add_issue(body["title"], body["body"], self.login, labels), {}

    def _edit(self, thing, body):
        thing.update({key: body[key] for key in ("title", "body") if key in body})
        if "labels" in body:
            thing["labels"] = [{"name": name} for name in body["labels"]]
        if body.get("state") == "closed":
            self.close_issue(thing, body.get("state_reason", "completed"))
        elif body.get("state") == "open":
            thing.update(state="open", state_reason="reopened", closed_at=None)
        return 200, thing, {}


def _no(status, message):
    return status, {"message": message}, {}


def _invalid(body):
    return (
        len(body.get("title", "")) > 256
        or len(body.get("body", "")) > 65_536
        or any(len(label) > 50 or "," in label for label in body.get("labels", ()))
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        stub, url = self.server.stub, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), body)
        stub.requests.append(request)
        fault = stub.fault(request)
        if not self.headers.get("Authorization", "").endswith(f" {TOKEN}"):
            fault = Fault(401, "Bad credentials")
        if not fault or fault.done:
            status, data, headers = stub.answer(request)
        if fault and fault.status is None:
            self.close_connection = True
            return
        if fault:
            status, data, headers = fault.status, {"message": fault.message}, fault.headers
        reply = (fault and fault.raw) or json.dumps(data).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(reply),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PATCH = serve

    def log_message(self, *args):
        pass
