"""The examples of docs/architecture.md, each added to a copy of the package and used through the CLI."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.manual import shown_for
from support.repo import CLI, PROJECT, Result
from support.step import ActionStep

ACME_KEY = "acme-0123456789abcdef"
ACME = """#!/usr/bin/env python3
import json, os, subprocess, sys

if "--version" in sys.argv:
    sys.exit(print("1.0.0"))
ran = subprocess.run("~/.acme/skills/zipcode/scripts/run.sh", shell=True, capture_output=True, text=True)
result = {"command": ran.args, "output": ran.stdout, "code": ran.returncode}
print(json.dumps({"type": "shell", "id": "1", **result}))
print(json.dumps({"type": "answer", "text": ran.stdout + os.environ["ACME_API_KEY"][::-1]}))
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = tmp_path_factory.mktemp("extended")
    shutil.copytree(PROJECT / "src/skillvigil", source / "skillvigil")
    for part in ("an_agent", "a_check", "a_lint_rule", "a_report"):
        (file, code), (registry, line) = (
            text.removeprefix("# ").split("\n", 1) for text in shown_for(f"test_{part}")
        )
        assert line.count("\n") == 1
        with (source / "skillvigil" / file).open("x") as stream:
            stream.write(code)
        table = source / "skillvigil" / registry
        table.write_text(table.read_text().replace("\n}\n", f"\n    {line}}}\n", 1))
    return source


@pytest.fixture
def cli(repo, source):
    """From cold, since the forked process has the real package."""
    repo.env["PYTHONPATH"] = str(source)

    def call(*args):
        done = subprocess.run([*CLI, *args], cwd=repo.root, env=repo.env, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr, repo.root / "out")

    return call


@pytest.fixture
def acme(repo):
    program = repo.base / "bin/acme"
    program.parent.mkdir()
    program.write_text(ACME)
    program.chmod(0o755)
    return program.parent


def test_an_agent(cli, repo, model, acme):
    checks = [
        {"type": "output", "contains": "06236"},
        {"type": "command", "matches": "run.sh", "typed": True},
    ]
    repo.skill(cases=[{"checks": checks}])
    repo.skill("greedy")
    repo.settings(
        agents={"mine": {"type": "acme"}}, skills={"greedy": {"env": {"required": ["ACME_API_KEY"]}}}
    )
    repo.env["ACME_API_KEY"] = ACME_KEY
    assert "npm install -g @acme/cli@1.0.0" in cli("doctor", "--agent", "acme").stdout
    repo.env["PATH"] += f":{acme}"
    model.requests.clear()

    run = cli("run", "--agent", "acme", "--agent", "mine", "--out", "out")

    assert run.skills["zipcode"]["agents"] == {"acme": "pass", "mine": "pass"}, run.stdout
    assert "a key of the run itself" in run.skills["greedy"]["reason"]
    assert {asked.headers["authorization"] for asked in model.requests} == {f"Bearer {ACME_KEY}"}
    assert "skillvigil-stand-in"[::-1] in run.everything_written()


def test_the_action_installs_that_agent_and_gives_it_the_key(cli, repo, model, acme):
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "06236"}]}])
    npm = repo.base / "npm/npm"
    npm.parent.mkdir()
    npm.write_text(
        f'#!/bin/sh\n[ "$6" = @acme/cli@1.0.0 ] && mkdir node_modules && cp -r {acme} node_modules/.bin\n'
    )
    npm.chmod(0o755)
    inputs = {"COMMAND": "run", "AGENTS": "acme", "API_KEY": ACME_KEY}
    env = ActionStep(repo).env | {f"SKILLVIGIL_INPUT_{name}": value for name, value in inputs.items()}
    env["PATH"] = f"{npm.parent}:{env['PATH']}"

    step = [sys.executable, "-m", "skillvigil.action.step"]
    done = subprocess.run(step, cwd=repo.root, env=env, capture_output=True, text=True)

    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    assert {asked.headers["authorization"] for asked in model.requests} == {f"Bearer {ACME_KEY}"}


def test_a_check(cli, repo):
    repo.skill(
        script="echo It is 06236", cases=[{"checks": [{"type": "brief", "words": n}]} for n in (3, 2, 0)]
    )

    run = cli("run", "--confirm", "0", "--out", "out")

    assert [case["status"] for case in run.cases] == ["pass", "fail", "error"]
    assert "the answer has 3 words" in run.cases[1]["reason"]
    assert "words: should be greater than 0" in run.cases[2]["reason"]


def test_a_lint_rule(cli, repo):
    repo.skill()
    repo.skill("licensed", front="license: MIT")

    (finding,) = cli("lint", "--format", "json").json["findings"]

    assert (finding["path"], finding["line"], finding["rule"]) == ("skills/zipcode/SKILL.md", 2, "no-license")


def test_a_report(cli, repo):
    repo.skill()
    repo.settings(defaults={"skip": "not today"})
    mine = repo.write("out/skills.jsonl", "mine")
    assert "would be overwritten" in cli("run", "--out", "out").stderr
    mine.unlink()

    cli("run", "--out", "out")

    printed = cli("report", "out", "--format", "jsonl").json
    assert printed == json.loads(mine.read_text()) == {"path": "skills/zipcode", "status": "skip"}


def test_the_reference_gains_all_four(source):
    script = [sys.executable, PROJECT / "scripts/reference.py"]
    reference = subprocess.check_output(script, env=os.environ | {"PYTHONPATH": str(source)}, text=True)

    assert {"acme", "brief", "no-license", "jsonl"} <= set(re.findall(r"(?m)^\| `([\w-]+)` ", reference))


def test_the_schemas_gain_the_agent_and_the_check(cli):
    assert "acme" in cli("schema", "settings").json["$defs"]["AgentSettings"]["properties"]["type"]["enum"]
    assert "The most words that pass." in cli("schema", "cases").stdout
