"""`-v` and Actions' debug mode."""

import re

import pytest
from support.github_stub import REPO
from support.model import Http, in_turn, verdict
from support.repo import KEY

SECRET = "tok-0123456789abcdef"


@pytest.mark.parametrize(("flags", "env"), [(["-v"], {}), ([], {"RUNNER_DEBUG": "1"})], ids=["flag", "debug"])
def test_each_command_model_call_retry_and_decision_is_logged_masked(repo, model, flags, env):
    script = 'echo "$ZIP_TOKEN" | grep --color=always 0123; echo "::error::forged"; echo 06236'
    repo.skill(script=script, cases=[{"id": "finds", "expect": "Gives it."}])
    repo.skill("pays")
    repo.settings(skills={"zipcode": {"env": {"required": ["ZIP_TOKEN"]}}, "pays": {"skip": "it pays"}})
    model.judge = in_turn(Http(503, f"busy, {KEY}", {"Retry-After": "0.01"}), verdict(quote="06236"))

    run = repo.run(*flags, env={"ZIP_TOKEN": SECRET, **env})

    assert run.code == 0
    for step in (
        r"\[zipcode / finds, trial 1\] model call: gpt-5.5, as agent",
        r'command: bash -c "\$SKILL_DIR/scripts/run.sh"',
        r"\(exit code 0\): \*\*\* ::error::forged 06236",
        r"retry in 0.0 s: .*HTTP 503",
        "judge: pass: ",
        "decision: pass: ",
        "decision for pays / .*: skip: .*it pays",
    ):
        assert re.search(step, run.stderr), run.stderr
    assert not re.search(f"(?m)0123456789|{KEY}|^::", run.stderr)
    assert "model call" not in run.stdout


def test_without_the_flag_nothing_is_logged(repo):
    repo.skill()
    assert "model call" not in repo.run().stderr


def test_publish_logs_its_requests(repo, hub):
    repo.skill(script="exit 1", cases=[{"checks": [{"type": "output", "contains": "06236"}]}])
    out = repo.run("--confirm", 0).out
    done = repo.cli("publish", out, "--repo", REPO, "--create-issues", "-v", env=hub.env)
    assert re.search(r"GitHub: POST .*/issues", done.stderr)
    assert hub.env["GITHUB_TOKEN"] not in done.stderr


@pytest.mark.parametrize("command", ["grade", "audit", "draft", "calibrate", "forge", "repair", "doctor"])
def test_every_command_that_runs_something_has_the_flag(repo, command):
    assert "-v, --verbose" in repo.cli(command, "--help").stdout
