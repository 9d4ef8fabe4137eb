"""emulate: a GitHub API that we did not write. `make emulate` installs it."""

import json
import socket
import subprocess
import urllib.request

import pytest

from support.repo import PROJECT, wait_until

NODE = PROJECT / ".tools/node/bin/node"
PROGRAM = PROJECT / ".tools/emulate/node_modules/.bin/emulate"
OWNER = "owner"
TOKEN = "ghs_emulated0owner0token"
STRANGER_TOKEN = "ghs_emulated0stranger0token"


class Emulate:
    """One server on loopback. Give each test a repository of its own with `new_repo`."""

    def __init__(self, folder):
        if not (NODE.exists() and PROGRAM.exists()):
            pytest.skip("emulate is not installed: make emulate")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}
        self._repos = 0
        logins = {TOKEN: OWNER, STRANGER_TOKEN: "stranger"}
        seed = {
            "tokens": {
                token: {"login": login, "scopes": ["repo", "user"]} for token, login in logins.items()
            },
            "github": {"users": [{"login": login} for login in logins.values()]},
        }
        (folder / "seed.json").write_text(json.dumps(seed))
        options = ["--service", "github", "--port", str(self.port), "--base-url", self.url]
        self._process = subprocess.Popen(
            [NODE, PROGRAM, "start", *options, "--seed", "seed.json"], cwd=folder, stdout=subprocess.DEVNULL
        )
        wait_until(self._listens)

    def close(self):
        self._process.kill()
        self._process.wait()

    def call(self, method, path, body=None, token=TOKEN):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def new_repo(self, name=None):
        """Returns OWNER/NAME. Its default branch is `main`."""
        self._repos += 1
        body = {"name": name or f"skills-{self._repos}", "auto_init": True}
        return self.call("POST", "/user/repos", body)["full_name"]

    def new_pull(self, repo, branch="change"):
        """Returns its number."""
        sha = self.call("GET", f"/repos/{repo}/branches/main")["commit"]["sha"]
        self.call("POST", f"/repos/{repo}/git/refs", {"ref": f"refs/heads/{branch}", "sha": sha})
        pull = {"title": "A change", "head": branch, "base": "main"}
        return self.call("POST", f"/repos/{repo}/pulls", pull)["number"]

    def push(self, name, repo):
        """Adds the text files that `repo` tracks to `main`."""
        git = f"/repos/{name}/git"
        head = self.call("GET", f"{git}/ref/heads/main")["object"]["sha"]
        listed = (line.split("\t") for line in repo.git("ls-files", "--stage").splitlines())
        files = [
            {"path": path, "mode": stage[:6], "type": "blob", "content": (repo.root / path).read_text()}
            for stage, path in listed
        ]
        tree = self.call("POST", f"{git}/trees", {"tree": files})["sha"]
        commit = self.call("POST", f"{git}/commits", {"message": "push", "tree": tree, "parents": [head]})
        self.call("PATCH", f"{git}/refs/heads/main", {"sha": commit["sha"]})

    def issues(self, repo, state="all"):
        """The oldest first, without pull requests."""
        found = self._pages(f"/repos/{repo}/issues?state={state}&")
        return sorted((i for i in found if not i.get("pull_request")), key=lambda issue: issue["number"])

    def comments(self, repo, number):
        return [comment["body"] for comment in self._pages(f"/repos/{repo}/issues/{number}/comments?")]

    def _pages(self, path):
        found = []
        while len(found) % 100 == 0 and (
            page := self.call("GET", f"{path}per_page=100&page={len(found) // 100 + 1}")
        ):
            found += page
        return found

    def _listens(self):
        assert self._process.poll() is None, "emulate did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
