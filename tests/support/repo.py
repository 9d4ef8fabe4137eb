"""A repository of skills on disk, and the CLI run on it as a real process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from support import forked_cli

KEY = "sk-scripted-0123456789abcdef"
PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared"
CLI = [sys.executable, "-m", "skillvigil"]


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str
    out: Path | None = None

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_text())

    @property
    def skills(self):
        return {skill["name"]: skill for skill in self.results["skills"]}

    @property
    def cases(self):
        return [case for skill in self.results["skills"] for case in skill["cases"]]

    @property
    def case(self):
        (only,) = self.cases
        return only

    @property
    def verdict(self):
        return self.case["status"], self.case["blame"], self.code

    @property
    def tokens(self):
        usage = self.results["usage"]
        return usage["input_tokens"], usage["output_tokens"]

    def everything_written(self):
        files = (file for file in self.out.rglob("*") if file.is_file())
        return "\n".join([self.stdout, self.stderr, *(file.read_text(errors="replace") for file in files)])


class Repo:
    def __init__(self, base, model=None):
        self.base = base
        self.root = base / "repo"
        self.root.mkdir(exist_ok=True)
        self._runs = 0
        # The interpreter's own folder comes first: a version manager's shim is slow to start.
        folders = [str(Path(sys.executable).parent), os.environ["PATH"]]
        self.env = {
            "PATH": ":".join(folders),
            "HOME": os.environ["HOME"],
            "LANG": "C.UTF-8",
            "SKILLVIGIL_DEBUG": "1",
            "SKILLVIGIL_RECHECK_AFTER": "0",
        }
        # Without a model of the test's own, there is no key, and so no request can leave the machine.
        self.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url} if model else {}

    def write(self, path, content, executable=False):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            as_json = file.suffix == ".json"
            content = json.dumps(content, indent=1) if as_json else yaml.safe_dump(content, sort_keys=False)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(0o755 if executable else 0o644)
        return file

    def skill(
        self, name="zipcode", script="echo 06236", cases=None, front="", body="Run scripts/run.sh.", at=None
    ):
        folder = at or f"skills/{name}"
        self.write(
            f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: Finds a {name}.\n{front}\n---\n{body}\n"
        )
        if script:
            self.write(f"{folder}/scripts/run.sh", f"#!/bin/bash\n{script}\n", executable=True)
        if cases:
            self.write(
                f"{folder}/evals/cases.yml", {"cases": [{"prompt": "Find it.", **case} for case in cases]}
            )
        return self.root / folder

    def settings(self, **settings):
        self.write("skillvigil.yml", settings)

    def git(self, *args):
        identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "init.defaultBranch=main",
        ]
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.root, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "change", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def start(self, *args, env=None, **popen):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
        return subprocess.Popen(
            [*CLI, *map(str, args)], cwd=self.root, env=self._environ(env), text=True, **streams
        )

    def cli(self, *args, env=None, timeout=240):
        code, stdout, stderr = forked_cli.run([*map(str, args)], self.root, self._environ(env), timeout)
        assert code != 4 and f'File "{PROJECT / "src"}' not in stderr, stdout + stderr
        return Result(code, stdout, stderr)

    def _environ(self, changes):
        return {name: value for name, value in (self.env | (changes or {})).items() if value is not None}

    def run(self, *args, env=None, **limits):
        self._runs += 1
        out = self.base / f"run-{self._runs}"
        result = self.cli("run", *args, "--out", out, env=env, **limits)
        result.out = out
        return result

    def plan(self, *args, env=None):
        """The planned skills, by path."""
        result = self.cli("plan", "--json", *args, env=env)
        assert result.code == 0, result.stderr
        return {skill["path"]: skill for skill in result.json["skills"]}


def wait_until(condition, limit=90):
    deadline = time.monotonic() + limit
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def processes_with(word):
    listing = subprocess.run(
        ["ps", "-axww", "-o", "command="], capture_output=True, text=True, check=True
    ).stdout
    return [line for line in listing.splitlines() if word in line]
