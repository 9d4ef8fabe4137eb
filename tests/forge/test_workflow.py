"""The example workflow's own scripts, on a real repair and a real git remote."""

import json
import shutil
import subprocess

import pytest
import yaml
from support.model import bash, steps
from support.repo import PROJECT

FILE = PROJECT / "examples/workflows/repair.yml"
JOBS = yaml.safe_load(FILE.read_text())["jobs"]
GH = """#!/bin/sh
[ "$2" != list ] || echo "${OPEN:-0}"
[ "$2" != create ] || printf '%s\\n' "$@" > "$RUNNER_TEMP/gh"
"""


@pytest.fixture
def job(repo):
    """Runs a job's last script as the runner would. Only `gh` is a stand-in."""
    repo.skill(script="ecko $((6000 + 236))", cases=[{"checks": [{"type": "output", "contains": "6236"}]}])
    repo.skill("healthy", cases=[{"checks": [{"type": "output", "contains": "6236"}]}])
    repo.commit()
    repo.git("init", "-q", "--bare", repo.base / "origin")
    repo.git("remote", "add", "origin", repo.base / "origin")
    repo.write("../bin/gh", GH, executable=True)
    runner = {
        **repo.env,
        "PATH": f"{repo.base}/bin:{repo.env['PATH']}",
        "RUNNER_TEMP": str(repo.base),
        "GITHUB_OUTPUT": str(repo.base / "outputs"),
        "GITHUB_REF_NAME": "main",
        "SKILL": "skills/zipcode",
    }

    def run(name, **env):
        script = [step["run"] for step in JOBS[name]["steps"] if "run" in step][-1]
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=repo.root, env=runner | env, capture_output=True, text=True)

    return run


def test_the_job_that_can_write_runs_no_skill_and_has_no_key():
    assert [name for name, job in JOBS.items() if "write" in job["permissions"].values()] == ["propose"]
    steps = str(JOBS["propose"]["steps"])
    assert not any(word in steps for word in ("secrets.", "skillvigil run", "skillvigil repair", "pipx"))
    assert not any("token" in str(JOBS[name]["steps"]).lower() for name in ("watch", "repair"))


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
def test_watch_names_the_broken_skills(repo, job, bwrap):
    assert job("watch").returncode == 0
    assert json.loads((repo.base / "outputs").read_text().removeprefix("broken=")) == ["skills/zipcode"]


def test_a_repair_becomes_a_pull_request(repo, model, job, bwrap):
    model.author = steps(bash("sed -i s/ecko/echo/ scripts/run.sh"), "Edited.")
    assert "No repair counted" in job("propose").stdout

    assert job("repair").returncode == 0
    assert "still open" in job("propose", OPEN="1").stdout
    proposed = job("propose")

    assert proposed.returncode == 0, proposed.stderr
    flags = (repo.base / "gh").read_text().splitlines()
    flags = dict(zip(flags[2::2], flags[3::2], strict=True))
    assert repo.git("ls-remote", "origin").split()[1:] == [f"refs/heads/{flags['--head']}"]
    assert "\necho $((" in repo.git("show", f"origin/{flags['--head']}:skills/zipcode/scripts/run.sh")
    body = (repo.base / flags["--body-file"]).read_text()
    assert "| fail | pass |" in body and "-ecko $((6000 + 236))\n+echo" in body


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("echo x >> skills/healthy/SKILL.md", "it leaves the skill's folder"),
        ("echo x >> skills/zipcode/evals/cases.yml", "it changes tests"),
        ("ln -s ../healthy skills/zipcode/link", "it adds a link"),
    ],
)
def test_a_patch_that_oversteps_is_not_pushed(repo, job, change, why):
    subprocess.run(f"{change} && git add -A", shell=True, cwd=repo.root, check=True)
    repo.write("../repair/repair.patch", repo.git("diff", "--cached") + "\n")
    repo.git("reset", "-q", "--hard")

    proposed = job("propose")

    assert (proposed.returncode, why in proposed.stdout) == (1, True)
    assert repo.git("ls-remote", "origin") == ""
