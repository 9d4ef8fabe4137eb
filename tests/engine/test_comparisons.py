"""`--against`, `--baseline`, `--repeat` and the trigger report."""

import pytest
from support.model import Http, bash, in_turn, load, relay, steps, verdict

from skillvigil.records.confidence_intervals import (
    difference_of_means,
    difference_of_proportions,
    estimate_proportion,
    student_t,
)

FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]


@pytest.mark.parametrize("sandbox", ["auto", "none"])
def test_against_tells_this_change_from_an_old_break(repo, sandbox):
    through_package = "cat $SKILL_DIR/../../installed/x $SKILL_DIR/../../packages/code"
    repo.write(".gitignore", "installed/")
    repo.write("installed/x", "")
    repo.write("packages/code", "06236")
    repo.skill("old", script="echo 0", cases=FINDS)
    repo.skill("now", script="set -e; " + through_package, cases=FINDS)
    repo.skill("healthy", cases=FINDS)
    repo.write("skills/unreadable/SKILL.md", b"\xff")
    base = repo.commit()
    repo.write("packages/code", "0")
    repo.skill("new", script="echo 0", cases=FINDS)
    before = repo.git("status", "--porcelain")
    args = ("--against", base, "--sandbox", sandbox, "--confirm", 1)

    run = repo.run(*args)

    found = {
        name: (s["status"], s["cases"][0]["preexisting"], len(s["cases"][0]["against"]))
        for name, s in run.skills.items()
    }
    assert found == {
        "healthy": ("pass", False, 0),
        "new": ("fail", False, 0),
        "now": ("fail", False, 1),
        "old": ("fail", True, 2),
        "unreadable": ("fail", True, 0),
    }
    assert run.code == 1
    assert "this change broke it" in run.stdout
    assert "already broken before this change" in (run.out / "summary.md").read_text()
    assert (run.out / run.skills["old"]["cases"][0]["against"][0]["dir"] / "run-log.jsonl").exists()
    only_old = repo.run(*args, "--skill", "old")
    assert only_old.code == repo.cli("grade", only_old.out, "--out", repo.base / "again").code == 0
    assert repo.git("status", "--porcelain") == before


def test_against_gives_the_agent_the_earlier_text(repo, model):
    repo.skill(body="The code is 06236.", script=None, cases=FINDS)
    base = repo.commit()
    repo.skill(body="The code is lost.", script=None)
    model.agent = steps(load(), relay)
    case = repo.run("--against", base).case
    assert (case["status"], [trial["status"] for trial in case["against"]]) == ("fail", ["pass"])


@pytest.mark.parametrize(("repeat", "conclusive"), [(1, False), (6, True)])
def test_baseline_gives_the_gain_or_says_that_it_cannot_tell(repo, model, bwrap, repeat, conclusive):
    repo.skill(cases=FINDS)
    searches = steps(bash("grep -rh 06236 /trial/repo"), relay)
    model.agent = lambda asked, uses=model.agent: uses(asked) if asked.skill else searches(asked)

    run = repo.run("--baseline", "--repeat", repeat)

    gain = run.skills["zipcode"]["gain"]
    assert (gain["with_skill"], gain["without_skill"]) == ([repeat, repeat], [0, repeat])
    assert (gain["pass_rate"]["value"], gain["tokens"]["value"], gain["conclusive"]) == (1, 110, conclusive)
    assert run.verdict == ("pass", None, 0), "failing without the skill is no failure"
    assert run.results["usage"]["input_tokens"] == 500 * repeat
    assert ("too few trials to tell" in run.stdout) != conclusive
    assert not any("Finds a zipcode" in asked.text for asked in model.asked("agent") if not asked.skill)
    assert repo.cli("report", run.out, "--format", "json").json["skills"][0]["gain"] == gain


@pytest.mark.parametrize(
    ("said", "threshold", "expected"),
    [
        ("pppp", None, ("pass", None, 0)),
        ("pppf", None, ("flaky", None, 0)),
        ("ffff", None, ("fail", "skill", 1)),
        ("fppp", 0.75, ("pass", None, 0)),
        ("ppff", 0.75, ("fail", "skill", 1)),
        ("ppfe", 0.75, ("error", "judge", 3)),
    ],
)
def test_repeats(repo, model, said, threshold, expected):
    repo.skill()
    repo.settings(defaults={"pass_threshold": threshold})
    model.judge = in_turn(
        *({"p": verdict("pass"), "f": verdict("fail"), "e": Http(400)}[letter] for letter in said)
    )
    run = repo.run("--repeat", 4)
    assert (run.verdict, len(run.case["trials"])) == (expected, 4)


def test_a_threshold_is_judged_on_the_repeats_alone(repo, model):
    repo.skill()
    repo.settings(defaults={"pass_threshold": 0.5})
    model.judge = in_turn(verdict("fail"), verdict("fail"), verdict("pass"))
    run = repo.run("--repeat", 2)
    assert (run.verdict, len(run.case["trials"])) == (("fail", "skill", 1), 2)


def test_the_trigger_report_names_the_sibling_that_took_the_request(repo, model):
    repo.skill()
    repo.skill("address")
    wanted = {
        "zipcode": True,
        "zipcode too": True,
        "address": True,
        "zipcode, unwanted": False,
        "nothing": False,
    }
    repo.write(
        "skills/zipcode/evals/eval_queries.json",
        [{"query": q, "should_trigger": s} for q, s in wanted.items()],
    )
    model.agent = lambda asked: steps(load(asked.prompt[:7]), "Done.")(asked)
    run = repo.run("--skill", "zipcode")
    found = run.skills["zipcode"]["triggering"]
    assert [found[name] for name in ("tp", "fp", "fn", "tn", "taken_by")] == [
        2,
        1,
        1,
        1,
        {"skills/address": 1},
    ]
    assert (
        "recall 67% (95% interval 21% to 94%); 1 missed, 1 unwanted; taken by skills/address (1)"
        in run.stdout
    )


def bounds(estimate):
    return pytest.approx((estimate.low, estimate.high), abs=2e-3)


def test_intervals_agree_with_scipy_and_statsmodels():
    assert bounds(estimate_proportion(81, 263)) == (0.2553, 0.3662)
    assert bounds(estimate_proportion(0, 20)) == (0, 0.1611)
    first, second = [True] * 56 + [False] * 14, [True] * 48 + [False] * 32
    assert bounds(difference_of_proportions(first, second)) == (0.0524, 0.3339)
    quantiles = [12.706, 4.303, 3.182, 2.228, 2.042]
    assert [student_t(freedom) for freedom in (1, 2, 3, 10, 30)] == pytest.approx(quantiles, abs=5e-3)
    assert bounds(difference_of_means([1, 2, 3, 4, 5], [2, 3, 4, 5, 6])) == (-3.306, 1.306)


def test_a_bad_file_beside_the_earlier_skill_is_no_earlier_failure(repo):
    repo.skill(cases=FINDS)
    repo.write("skills/zipcode/skill.json", "{")
    base = repo.commit()
    repo.write("skills/zipcode/skill.json", "{}")
    repo.skill(script="echo 0")
    run = repo.run("--against", base, "--confirm", 0)
    assert (run.case["preexisting"], run.code) == (False, 1)
