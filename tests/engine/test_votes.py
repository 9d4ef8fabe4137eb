"""When one pass is not enough, and when a failure needs more confirmations."""

from dataclasses import replace

import pytest
from support.model import Http, in_turn, verdict
from support.scenarios import SAYS_42, case_of

from skillvigil.common.domain import Outcome
from skillvigil.trial.repeats import RepeatRule

OUTCOMES = {
    "p": Outcome("pass"),
    "f": Outcome("fail", blame="skill"),
    "h": Outcome("fail", blame="skill", host="a:1"),
    "s": Outcome("skip"),
}
DOUBTS, NOISY = RepeatRule(doubts_a_pass=True), RepeatRule(extra=3)


@pytest.mark.parametrize(
    ("rule", "trials", "status"),
    [
        (DOUBTS, "ppp", "pass"),
        (DOUBTS, "pfppp", "pass"),
        (DOUBTS, "fpppp", "flaky"),
        (DOUBTS, "pffff", "fail"),
        (DOUBTS, "pssss", "skip"),
        (DOUBTS, "pfpfpfpfp", "pass"),
        (DOUBTS, "fpfpfpfpf", "flaky"),
        (replace(DOUBTS, confirm=0), "p", "pass"),
        (NOISY, "ffp", "flaky"),
        (NOISY, "ffffff", "fail"),
        (NOISY, "fffpffff", "fail"),
        (NOISY, "fffpppppp", "flaky"),
        (NOISY, "hhh", "fail"),
        (replace(NOISY, doubts_a_pass=True), "ppfpp", "pass"),
        (replace(NOISY, doubts_the_judge=True), "ppfppfffffffff", "fail"),
        (replace(NOISY, doubts_the_judge=True), "pppppp", "pass"),
    ],
)
def test_how_many_trials_decide(rule, trials, status):
    outcomes = [OUTCOMES[letter] for letter in trials]
    wanted = [rule.wants_another(outcomes[:number]) for number in range(len(trials) + 1)]
    assert wanted == [True] * len(trials) + [False]
    assert rule.combine(outcomes)[0].status == status


def test_a_judges_pass_of_a_newly_empty_output_is_put_to_a_vote(repo, model):
    repo.skill(script=f"curl -s {model.url}")

    def run(page, *verdicts):
        model.page, model.judge = Http(200, page), in_turn(*map(verdict, verdicts))
        case = repo.run("--state", repo.base / "state", "--probe", "first").case
        return case["status"], len(case["trials"])

    assert run('{"rows": [1]}', "pass") == ("pass", 1)
    assert run('{"rows": []}', "pass", "fail") == ("fail", 5)
    assert run('{"rows": []}', "pass") == ("pass", 3)
    assert run('{"rows": [], "next": 2}', "pass") == ("pass", 1), "an empty list is now usual"


def test_a_run_with_many_flaky_cases_confirms_its_failures_further(repo, model):
    for name in "abcd":
        repo.skill(name)
    model.judge = in_turn(*[verdict("fail")] * 3, *[verdict("fail"), verdict()] * 3, verdict("fail"))
    run = repo.run("--state", repo.base / "state", "--parallel", 1)
    assert [case["status"] for case in run.cases] == ["fail", "flaky", "flaky", "flaky"]
    assert len(case_of(run, "a")["trials"]) == 6
    assert run.stderr.splitlines()[-1].startswith("[4/4] FAIL")


def test_a_probe_is_replayed_again_after_a_brief_outage(repo, model):
    repo.skill(script=f"curl -sSf {model.url}", cases=[{"checks": SAYS_42}])
    model.page = in_turn(Http(200, "42"), Http(503), Http(200, "42"))
    repo.run("--state", repo.base / "state")
    run = repo.run(
        "--state", repo.base / "state", "--probe", "first", env={"SKILLVIGIL_RECHECK_AFTER": "0.01"}
    )
    assert (run.case["status"], run.case["via"]) == ("pass", "probe")
