"""A failure that may be brief is confirmed later, while other cases go on."""

import json
import signal

import pytest
from support.model import Http
from support.scenarios import SAYS_42, case_of

WAITS = {"SKILLVIGIL_RECHECK_AFTER": None}


@pytest.fixture
def outage(repo, model):
    """The service of the first skill is down until the second skill has run."""
    repo.skill("first", f"curl -sSf {model.url}/data", [{"checks": SAYS_42}])
    repo.skill("second", f"curl -sSf {model.url}/restart", [{"checks": SAYS_42}])
    paths = []

    def page(path):
        paths.append(path.rpartition("/")[2])
        return Http(200, "42") if "restart" in paths else Http(503)

    model.page = page
    return paths


def test_a_waiting_case_holds_no_worker_and_keeps_its_share_of_the_budget(repo, outage):
    repo.skill("third", cases=[{"checks": SAYS_42}])
    repo.settings(recheck_after="2s", parallel=1, max_trials=4)
    run = repo.run(env=WAITS)

    assert outage == ["data", "restart", "data"]
    first, again = case_of(run, "first")["trials"]
    assert again["started_at"] >= first["started_at"] + 2
    assert (case_of(run, "first")["status"], case_of(run, "first")["host"]) == ("flaky", "")
    assert "Trying first / " in run.stderr


def test_a_skills_own_failure_does_not_wait(repo, model):
    repo.skill(script=f"curl -sSf {model.url}", cases=[{"checks": SAYS_42}])
    repo.settings(recheck_after="1h")
    assert len(repo.run(env=WAITS).case["trials"]) == 3


def test_a_spent_budget_ends_the_wait(repo, model, outage):
    repo.settings(recheck_after="1h", parallel=2, max_trials=2)
    model.page = Http(503)
    assert [case["status"] for case in repo.run(env=WAITS).cases] == ["error", "error"]


def test_cancelling_ends_the_wait(repo, outage):
    repo.settings(recheck_after="1h")
    with repo.start("run", "--skill", "first", "--out", repo.base / "out", env=WAITS) as run:
        next(line for line in run.stderr if "again in 3600 s" in line)
        run.send_signal(signal.SIGINT)
        run.communicate()
    (skill,) = json.loads((repo.base / "out/results.json").read_text())["skills"]
    assert (run.returncode, skill["status"]) == (130, "error")


def test_a_bad_delay_is_refused(repo):
    repo.skill()
    run = repo.run(env={"SKILLVIGIL_RECHECK_AFTER": "soon"})
    assert (run.code, "SKILLVIGIL_RECHECK_AFTER: should be" in run.stderr) == (2, True)
