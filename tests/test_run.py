"""The main job, from end to end."""

import json
import shlex

import pytest
from support.model import bash, load, relay, steps

BUG = """python3 -c 'print({"zip": 1}["code"])'"""
FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
@pytest.mark.parametrize(("api", "path"), [("auto", "/v1/chat/completions"), ("responses", "/v1/responses")])
def test_tells_a_healthy_skill_from_a_broken_one(repo, model, api, path, sandbox):
    repo.skill("healthy")
    repo.skill("broken", BUG, FINDS)
    repo.skill("phone")
    repo.settings(api=api, skills={"phone": {"skip": "needs a phone"}})

    run = repo.run("--sandbox", sandbox)

    assert run.code == 1
    assert {name: (s["status"], s["symptom"], s["blame"]) for name, s in run.skills.items()} == {
        "healthy": ("pass", "success", None),
        "broken": ("fail", "wrong-output", "skill"),
        "phone": ("skip", "unknown", None),
    }
    (case,) = run.skills["broken"]["cases"]
    assert case["evidence"] == "KeyError: 'code'"
    assert [(c["id"], c["passed"]) for c in case["checks"]] == [("output-1", False)]
    assert len(case["trials"]) == 3
    assert {request.path for request in model.requests} == {path}
    assert [len(model.asked(role)) for role in ("health", "agent", "judge")] == [2, 12, 1]
    assert run.tokens == (1300, 130)
    assert ("Not enforced" in run.stdout) == (run.results["run"]["sandbox"] == "none")


def test_a_failure_shows_its_proof_and_a_line_that_runs_it_again(repo, model):
    repo.skill("healthy")
    repo.skill("broken", BUG, [*FINDS, {"id": "other", "expect": "Anything."}])
    model.agent = steps(load(), bash('"$SKILL_DIR/scripts/run.sh"'), relay)

    run = repo.run("--confirm", "0", "--model", "small")

    assert 'command | "$SKILL_DIR/scripts/run.sh"   [exit code 1]' in run.stdout
    assert "| Traceback" in run.stdout
    assert "evidence | KeyError: 'code'" in run.stdout
    again = shlex.split(run.stdout.split("again | ")[1].splitlines()[0])
    assert again == [
        "skillvigil",
        "run",
        ".",
        "--model",
        "small",
        "--skill",
        "skills/broken",
        "--case",
        "finds",
    ]
    assert repo.run(*again[2:]).verdict == ("fail", "skill", 1)
    assert "\x1b" not in run.stdout + run.stderr
    assert len([line for line in run.stderr.splitlines() if line.startswith("[")]) == 3


def test_the_run_folder(repo):
    repo.skill()
    commit = repo.commit()

    assert repo.cli("run").code == 0

    (folder,) = (repo.root / ".skillvigil/runs").iterdir()
    assert {"plan.json", "results.json", "summary.md", "junit.xml"} <= {
        file.name for file in folder.iterdir()
    }
    assert json.loads((folder / "plan.json").read_text())["run"]["commit"] == commit
    (trial,) = json.loads((folder / "results.json").read_text())["skills"][0]["cases"][0]["trials"]
    log = [json.loads(line) for line in (folder / trial["dir"] / "run-log.jsonl").read_text().splitlines()]
    events = [
        "run_start",
        "message",
        "tool_start",
        "tool_end",
        "tool_start",
        "tool_end",
        "message",
        "run_end",
    ]
    assert [entry["event"] for entry in log] == events
    assert log[-1]["error"] is None
    assert repo.git("status", "--porcelain") == ""
