"""What every adapter must do, shown with the real CLIs against a scripted model."""

import json
import os
import uuid

import pytest
from support.clis import use_cli
from support.model import Http, bash, load, relay, steps
from support.repo import KEY, processes_with

AGENTS = os.environ.get("TEST_AGENTS", "codex claude").split()
FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}, {"type": "skill_used"}]}]


@pytest.fixture(params=AGENTS)
def agent(request, repo):
    repo.settings(confirm=0, retries=1)
    return use_cli(repo, request.param)


def log_of(run, event=None):
    lines = (run.out / run.case["trials"][0]["dir"] / "run-log.jsonl").read_text().splitlines()
    return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_a_pass(repo, model, agent, sandbox):
    repo.skill(script='cat "$(dirname "$0")/../../shared/zip.txt"')
    repo.skill("sibling", at="skills/other")
    repo.write("skills/shared/zip.txt", "06236\n")

    run = repo.run("--agent", agent, "--skill", "zipcode", "--sandbox", sandbox)

    assert run.verdict == ("pass", None, 0), run.stdout
    loaded, ran = log_of(run, "tool_end")
    assert loaded["skill"] == "skills/zipcode"
    assert (ran["output"].strip(), ran["exit_code"], ran["is_error"]) == ("06236", 0, False)
    assert log_of(run, "tool_start")[1]["command"] == '"$SKILL_DIR/scripts/run.sh"'
    first, second, _ = model.asked("agent")
    assert "Finds a zipcode." in json.dumps(first.body) and "Finds a sibling." in json.dumps(first.body)
    assert "Run scripts/run.sh." in second.text
    assert any(KEY in value for value in first.headers.values())
    assert run.results["usage"] == {"input_tokens": 400, "output_tokens": 40}
