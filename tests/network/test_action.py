"""The Action's `http` input, and how it gets mitmproxy."""

import sys

import pytest
import yaml
from support.act import pull_request
from support.model import bash, load, relay, steps
from support.repo import PROJECT
from support.scenarios import SAYS_42
from support.service import Service, slow
from support.step import ActionStep

from skillvigil.action.inputs import PREFIX, read_inputs


@pytest.mark.parametrize(
    ("event", "flags"),
    [
        ("pull_request", ("--http=replay",)),
        ("merge_group", ("--http=replay",)),
        ("schedule", ()),
        ("push", ()),
    ],
)
def test_auto_replays_only_for_pull_requests(event, flags):
    assert read_inputs({f"{PREFIX}HTTP": "auto", "GITHUB_EVENT_NAME": event}).flags == flags


def test_the_workflow_passes_the_input_to_plan_and_run():
    jobs = yaml.safe_load((PROJECT / ".github/workflows/qa.yml").read_text())["jobs"].values()
    inputs = (step.get("with", {}) for job in jobs for step in job["steps"])

    assert [given["command"] for given in inputs if given.get("http") == "${{ inputs.http }}"] == [
        "plan",
        "run",
    ]


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")
def test_a_pull_request_passes_while_the_service_is_down_and_the_schedule_does_not(repo, model, mitmproxy):
    model.agent = steps(load(), bash("$SKILL_DIR/scripts/run.sh"), relay)
    with Service() as service:
        repo.skill(script=f"curl -sSf {service.url}", cases=[{"checks": SAYS_42}])
        assert repo.run("--http", "record").code == 0
        base = repo.commit()
        repo.write("skills/zipcode/notes.md", "A change.")
        event = pull_request(repo, "owner/skills", 7, base)
        service.answer = lambda request: (503, {}, "")
        step = ActionStep(repo)
        step.env["XDG_CACHE_HOME"] = str(repo.base / "cache")  # so it must install mitmproxy, from PyPI

        scheduled = step(http="auto")
        connections = service.connections
        step.on("pull_request", event)
        pull = step(http="auto")

    assert scheduled.outputs["status"] == "fail", scheduled.log
    assert "The service changed" in scheduled.summary and "the status is 503" in scheduled.summary
    assert "Installing mitmproxy" in scheduled.log
    assert (pull.outputs["status"], service.connections) == ("pass", connections), pull.log
