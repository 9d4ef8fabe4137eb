"""The GitHub stub with pull requests, and with git's data served from a real repository."""

import base64
import os
import re
import subprocess
from datetime import UTC, datetime

from support.github_stub import REPO, GitHubStub


class GitHubWithRepository(GitHubStub):
    def __init__(self, root):
        super().__init__()
        self.root = root
        self.pulls = []

    def git(self, *args, text=""):
        """Returns None if git fails."""
        env = {"PATH": os.environ["PATH"], "GIT_INDEX_FILE": str(self.root / ".git/stub-index")}
        command = ["git", "-c", "user.name=Bot", "-c", "user.email=bot@example.invalid", *args]
        done = subprocess.run(command, cwd=self.root, env=env, input=text.encode(), capture_output=True)
        return None if done.returncode else done.stdout.decode()

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/skillvigil").split()

    def changes(self, pull):
        lines = self.git("diff", "--name-status", "--no-renames", f"main...{pull['head']['ref']}")
        return [line.replace("\t", " ") for line in lines.splitlines()]

    def merge(self, pull):
        """As far as the API shows it. The files stay as they are."""
        pull.update(state="closed", merged_at=datetime.now(UTC).isoformat())
        for number in re.findall(r"Fixes #(\d+)", pull["body"]):
            self.close_issue(self.issues[int(number) - 1])

    def answer(self, request):
        route = re.fullmatch(rf"/repos/{REPO}/(?:git/)?(pulls|refs?|commits|trees|blobs)/?(.*)", request.path)
        if not route:
            return super().answer(request)
        found = getattr(self, f"_{request.method.lower()}_{route[1]}")(
            route[2], request.body or request.query
        )
        if found is None:
            return (404, {"message": "Not Found"}, {}) if request.method == "GET" else (422, {}, {})
        return 200, found, {}

    def _get_pulls(self, _, query):
        pulls = (
            pull for pull in reversed(self.pulls) if query.get("state", "open") in ("all", pull["state"])
        )
        return [pull for pull in pulls if query["head"] == f"acme:{pull['head']['ref']}"]

    def _post_pulls(self, _, body):
        is_taken = self._get_pulls("", {"head": f"acme:{body['head']}"})
        if is_taken or body["head"] not in self.branches or len(body["body"]) > 65_536:
            return None
        pull = self.add_issue(body["title"], body["body"], self.login, pull=True)
        pull.update(head={"ref": body["head"]}, base={"ref": body["base"]}, draft=body.get("draft", False))
        self.pulls.append(pull)
        return pull

    def _get_ref(self, name, _):
        sha = self.git("rev-parse", "--verify", f"refs/{name}")
        return sha and {"object": {"sha": sha.strip()}}

    def _post_refs(self, _, body):
        is_new = self.git("update-ref", body["ref"], body["sha"], "") is not None
        return {"object": {"sha": body["sha"]}} if is_new else None

    def _patch_refs(self, name, body):
        self.git("update-ref", f"refs/{name}", body["sha"])
        return self._get_ref(name, {})

    def _get_commits(self, sha, _):
        tree, written, made, message = self.git("show", "-s", "--format=%T%n%aI%n%cI%n%B", sha).split("\n", 3)
        dates = {"author": {"date": written}, "committer": {"date": made}}
        return {"sha": sha, "tree": {"sha": tree}, "message": message.strip(), **dates}

    def _post_commits(self, _, body):
        (parent,) = body["parents"]
        return {"sha": self.git("commit-tree", body["tree"], "-p", parent, text=body["message"]).strip()}

    def _get_trees(self, sha, _):
        entries = re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)", self.git("ls-tree", "-z", sha))
        return {"sha": sha, "tree": [dict(zip(("mode", "sha", "path"), e, strict=True)) for e in entries]}

    def _post_trees(self, _, body):
        self.git("read-tree", body["base_tree"])
        for entry in body["tree"]:
            if "content" in entry:
                blob = self.git("hash-object", "-w", "--stdin", text=entry["content"]).strip()
                self.git(
                    "update-index", "--add", "--replace", "--cacheinfo", entry["mode"], blob, entry["path"]
                )
            else:
                self.git("update-index", "--force-remove", entry["path"])
        return {"sha": self.git("write-tree").strip()}

    def _get_blobs(self, sha, _):
        return {"content": base64.encodebytes(self.git("cat-file", "blob", sha).encode()).decode()}
