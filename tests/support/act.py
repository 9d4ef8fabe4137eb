"""act runs the real action.yml and qa.yml from a caller's repository. `make workflow-tools` installs it.

Nothing leaves the machine: every action is a local folder, pip reads local wheels, and any other
request meets a proxy on loopback that takes no connection.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass

import pytest

from skillvigil.init.file_templates import REF, REPOSITORY
from support.emulate import TOKEN
from support.repo import KEY, PROJECT, Repo

STANDINS = PROJECT / "tests/action/standins"
WHEELS = PROJECT / ".tools/wheels"

longer = pytest.mark.skipif(
    not os.environ.get("SKILLVIGIL_ALL_SCENARIOS"), reason="make test-workflows test-package"
)


def tool(name):
    program = PROJECT / ".tools/workflow/bin" / name
    if not program.exists():
        pytest.skip(f"{name} is not installed: make workflow-tools")
    return program


def published(folder):
    """This project as a repository that others use."""
    product = Repo(folder)
    for name in ("action.yml", "pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, product.root)
    for name in ("src", ".github"):
        shutil.copytree(PROJECT / name, product.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    product.skill("not-the-callers", "exit 1", at="examples/not-the-callers")
    product.commit()
    return product.root


def pull_request(repo, name, number, base, fork=False):
    """Commits the working tree as a pull request, and makes GitHub's merge commit. Returns the event."""
    repo.git("checkout", "-q", "-B", "change")
    head = repo.commit()
    repo.git("checkout", "-q", "--detach", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "merge", "change")
    repo.git("update-ref", f"refs/pull/{number}/merge", "HEAD")
    repo.git("checkout", "-q", "change")
    return {
        "number": number,
        "pull_request": {
            "number": number,
            "base": {"sha": base, "ref": "main", "repo": {"full_name": name}},
            "head": {"sha": head, "ref": "change", "repo": {"full_name": "stranger/fork" if fork else name}},
        },
    }


@dataclass
class Ran:
    lines: list

    @property
    def log(self):
        return "\n".join(f"[{line.get('job', '')}] {line['msg'].rstrip()}" for line in self.lines)

    @property
    def jobs(self):
        """How each job that ran ended, by its name."""
        ended = (line for line in self.lines if "jobResult" in line)
        failed = {line["job"] for line in self.lines if line.get("stepResult") == "failure"}
        # act gives a matrix one result in all, so a job's own is read from its steps.
        return {
            re.sub(r"-\d+$", "", line["job"].strip().rpartition("/")[2]): (
                "failure" if line["job"] in failed else "success"
            )
            for line in ended
            if line["jobResult"] != "skipped"
        }

    @property
    def summary(self):
        return "\n".join(line["content"] for line in self.lines if line.get("command") == "summary")

    def annotations(self, level):
        return [line for line in self.lines if line.get("command") == level]

    def __repr__(self):
        return self.log


class Act:
    def __init__(self, repo, model, github, product, cache):
        if not (WHEELS / ".complete").exists():
            pytest.skip("the Action's wheels are missing: make workflow-tools")
        self._program = tool("act")
        self.repo, self.github, self._model, self._product, self._cache = repo, github, model, product, cache
        self.name = github.new_repo()
        self._runs = 0
        for name, folder in ((self.name, repo.root), (REPOSITORY, product)):
            link = repo.base / "host" / name
            link.parent.mkdir(parents=True)
            link.symlink_to(folder)

    def issues(self):
        return self.github.issues(self.name)

    def run(self, trigger, event=None, *flags, secrets=None, again=False):
        """With `again`, it is a further attempt of the last run, whose artifacts are still there."""
        base = self.repo.base
        self._runs += not again
        event = {"repository": {"full_name": self.name, "default_branch": "main"}, **(event or {})}
        (base / "event.json").write_text(json.dumps(event))
        ref = (
            f"refs/pull/{event['number']}/merge"
            if trigger == "pull_request"
            else event.get("ref", "refs/heads/main")
        )
        variables = {
            **{f"GITHUB_{name}_URL": self.github.url for name in ("API", "SERVER", "GRAPHQL")},
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": self._runs,
            "SHA_REF": self.repo.git("rev-parse", ref),
        }
        secrets = {"GITHUB_TOKEN": TOKEN, **({"OPENAI_API_KEY": KEY} if secrets is None else secrets)}
        used = re.findall(
            r"uses: (actions/([\w-]+)[/\w]*@\w+)", (PROJECT / ".github/workflows/qa.yml").read_text()
        )
        folders = {
            f"{REPOSITORY}@{REF}": self._product,
            **{re.sub(r"/(restore|save)@", "@", ref): STANDINS / name for ref, name in used},
        }
        command = [
            *(self._program, trigger, "--json", "--eventpath", base / "event.json", *flags),
            *("-P", "ubuntu-24.04=-self-hosted", "--container-daemon-socket", "-", "--no-skip-checkout"),
            *("--action-offline-mode", "--action-cache-path", self._cache, "--no-cache-server"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *(f"--local-repository={name}={folder}" for name, folder in folders.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
        ]
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            env = self._environ(f"http://127.0.0.1:{closed.getsockname()[1]}")
            done = subprocess.run(
                command, cwd=self.repo.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
        (base / f"act-{self._runs}.log").write_text(done.stdout + done.stderr)
        lines = (done.stdout + done.stderr).split("\n")
        return Ran([json.loads(line) if line.startswith("{") else {"msg": line} for line in lines if line])

    def _environ(self, proxy):
        home = self.repo.base / "home"
        home.mkdir(exist_ok=True)
        return {
            "PATH": self.repo.env["PATH"],
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "SKILLVIGIL_RECHECK_AFTER": "0",
            "ACT_DISABLE_VERSION_CHECK": "1",
            **dict.fromkeys(("http_proxy", "https_proxy"), proxy),
            "no_proxy": "127.0.0.1",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(WHEELS),
            "OPENAI_BASE_URL": self._model.url,
            "STANDINS": str(STANDINS),
            "STANDIN_PYTHON": sys.executable,
            "STANDIN_HOST": str(self.repo.base / "host"),
            "STANDIN_PAGES": str(self.repo.base / "pages"),
            "STANDIN_CACHE": str(self.repo.base / "cache"),
            "STANDIN_ARTIFACTS": str(self.repo.base / f"artifacts-{self._runs}"),
        }
