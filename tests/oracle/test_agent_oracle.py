"""`skill_eval` with a test skill that an agent follows."""

import asyncio

import pytest
from support.clis import use_cli
from support.model import Http, bash, load, relay, steps
from support.oracle import COMPARE, diff, oracle_skill, reports, shouter

from skillvigil.common.domain import Transcript
from skillvigil.grading.checks import check_trial
from skillvigil.grading.checks.base import CheckServices, Trial
from skillvigil.grading.judge import Judge
from skillvigil.masking import Masker
from skillvigil.planning.plan import make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection
from skillvigil.sandbox.no_sandbox import NoSandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SnapshotSource
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec


@pytest.fixture(autouse=True)
def _oracle(repo, model):
    oracle_skill(repo, None)
    model.verifier = steps(load(), bash(COMPARE), "Checked.")


def test_the_verifier_decides_sees_nothing_of_the_trial_and_is_counted(repo, model):
    shouter(repo, "echo HELL >out.txt")
    model.agent = steps(load(), bash('"$SKILL_DIR/scripts/run.sh"'), "Trust me, it is perfect.")

    run = repo.run("--confirm", "0", "--model", "worker", "--judge-model", "examiner")

    assert run.verdict == ("fail", "skill", 1)
    assert run.case["checks"][0]["diffs"] == [diff(expected="HELLO", actual="HELL")]
    asked = model.asked("verifier")
    assert [request.body["model"] for request in asked] == ["examiner"] * 3
    assert "Compare the letters." in asked[-1].text
    for words in ("Trust me", "Find it.", "scripts/run.sh", "Finds a shout."):
        assert words not in str([request.body for request in asked])
    assert run.tokens == (600, 60)


def test_a_cli_as_the_judge_cannot_verify_and_the_other_skills_go_on(repo, model):
    shouter(repo)
    repo.skill("zipcode")

    run = repo.run("--judge-model", use_cli(repo, "codex"), "--parallel", "1")

    assert [(skill["status"], skill["blame"]) for skill in run.skills.values()] == [
        ("error", "case"),
        ("pass", None),
    ]
    assert {request.skill for request in model.asked("agent")} == {"zipcode"}
    assert "scripts/verify" in run.skills["shout"]["reason"]


def test_good_work_passes_and_a_script_without_its_run_bit_is_pointed_out(repo):
    shouter(repo)
    repo.write("skills/shout-test/scripts/verify", "exit 1")

    run = repo.run()

    assert run.verdict == ("pass", None, 0)
    assert "scripts/verify is not executable" in run.stderr


def test_words_are_no_report(repo, model):
    shouter(repo)
    model.verifier = "diffs: []"

    run = repo.run()

    assert run.verdict == ("error", "case", 3)
    assert "wrote no report to $DIFFS_FILE; it said: diffs: []" in run.case["reason"]


@pytest.mark.parametrize("trouble", ["down", "stalled"])
def test_a_provider_failure_blames_no_skill_even_after_a_report(repo, model, trouble):
    shouter(repo, "echo HELL >out.txt", timeout=1 if trouble == "stalled" else 0)
    repo.settings(retries=0)
    model.verifier = model.stall if trouble == "stalled" else steps(bash(COMPARE), Http(500))

    assert repo.run().verdict == ("error", "judge", 3)


def test_a_rejected_key_stops_the_run(repo, model):
    for name in ("first", "second"):
        shouter(repo, name=name)
    model.verifier = Http(401)

    run = repo.run("--parallel", "1")

    assert [(case["status"], case["blame"]) for case in run.cases] == [("error", "judge")] * 2
    assert {request.skill for request in model.asked("agent")} == {"first"}


def test_a_secret_in_the_trials_files_does_not_reach_the_verifier(repo, model):
    shouter(repo, 'echo "key: $SHOUT_KEY" >out.txt')
    repo.settings(skills={"shout": {"env": {"required": ["SHOUT_KEY"]}}})
    model.verifier = steps(bash('cat "$OUTPUT_DIR/out.txt"; env'), relay)

    repo.run(env={"SHOUT_KEY": "the-skills-secret"})

    seen = model.asked("verifier")[-1].text
    assert "key: " in seen and "the-skills-secret" not in seen and "SHOUT_KEY" not in seen


@pytest.mark.parametrize(("report", "blame"), [(reports(), None), (reports(diff()), "judge")])
def test_an_advisory_verifier_can_pass_a_skill_but_not_fail_it(repo, tmp_path, report, blame):
    shouter(repo)
    (target,) = make_plan(open_project(repo.root), Selection(), {}).targets
    stage = RepoSnapshot(tmp_path / "scratch", SnapshotSource(repo.root), NoSandbox(), repo.env, Masker())

    async def verifier(_oracle, workspace, _request):
        await workspace.shell(report, print)
        return "Checked."

    services = CheckServices(judge=Judge(None, stage.mask, 0, advisory=True), verifier=verifier)
    trial = Trial(
        target.skill, None, target.cases[0], Transcript(), Workspace(stage, WorkspaceSpec()), services
    )

    (result,) = asyncio.run(check_trial(trial))

    assert (result.passed, result.cannot_run) == (blame is None, blame)
