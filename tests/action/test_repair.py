"""From a failure to a draft pull request: real repairs by a scripted model, against emulate."""

import base64
import json

import pytest
from support.model import bash, steps

FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "6236"}]}]
BUG = "ecko $((6000 + 236))"


@pytest.fixture
def github(step, emulate):
    name = emulate.new_repo()
    step.env |= {"GITHUB_API_URL": emulate.url, "GITHUB_REPOSITORY": name}
    step.inputs |= {"github-token": emulate.env["GITHUB_TOKEN"], "args": "--confirm 0"}
    return name


def test_a_failure_is_repaired_and_proposed_once(step, repo, model, emulate, github):
    repo.skill("zipcode", BUG, FINDS, at="my skills/zip, code*")
    repo.commit()
    emulate.push(github, repo)
    model.author = steps(bash("sed -i s/ecko/echo/ scripts/run.sh"), "The command was misspelt.")
    step(command="run", path="my skills")
    publish = {"command": "publish", "args": "", "create_issues": True, "repair": True}

    (job,) = json.loads(step(**publish).outputs["repairs"])["include"]
    assert job == {"skill": "my skills/zip, code*", "issue": "1"}
    assert "There is no repair to propose" in step(command="propose", args="").log
    repaired = step(command="repair", path="my skills", skills=job["skill"], args="--confirm 0 --case none")
    assert (repaired.code, repaired.commands) == (0, []), repaired.log
    proposed = step(command="propose", args="", api_key="")

    assert proposed.code == 0 and "Opened [#2]" in proposed.summary, proposed.log
    (pull,) = emulate.call("GET", f"/repos/{github}/pulls")
    assert pull["draft"] and pull["body"].startswith("Fixes #1.") and "was misspelt" in pull["body"]
    path = f"/repos/{github}/contents/my%20skills/zip,%20code*/scripts/run.sh?ref={pull['head']['ref']}"
    assert b"echo $((6000" in base64.b64decode(emulate.call("GET", path)["content"])

    emulate.call("PATCH", f"/repos/{github}/pulls/2", {"state": "closed"})
    assert step(**publish).outputs["repairs"] == ""
    assert "this failure has had #2" in step(command="propose", args="").log


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"command": "repair"}, "needs the input `skills`"),
        ({"command": "repair", "repair_calls": "-1"}, "it should be a whole number"),
    ],
)
def test_wrong_inputs_are_named(step, repo, inputs, message):
    repo.skill()
    ended = step(**inputs)
    assert ended.code == 2 and message in ended.log
