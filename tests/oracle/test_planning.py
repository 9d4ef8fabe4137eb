"""Finding a case's oracle, and what serving as one changes for a skill."""

import shutil

import pytest
from support.oracle import diff, oracle_skill, reports, shouter


def planned(repo, *flags):
    return {skill["name"]: [case["id"] for case in skill["cases"]] for skill in repo.plan(*flags).values()}


def test_an_oracle_gets_no_smoke_case_however_it_is_chosen(repo):
    shouter(repo)
    oracle_skill(repo)
    repo.skill("zipcode")

    assert planned(repo) == {"shout": ["one"], "zipcode": ["smoke"]}
    assert planned(repo, "--shard", "1/2") | planned(repo, "--shard", "2/2") == planned(repo)
    assert planned(repo, "--case", "smoke") == {"zipcode": ["smoke"]}
    assert planned(repo, "skills/shout-test") == {}
    repo.commit()
    assert planned(repo, "skills/shout-test") == {}
    alone = repo.run("--skill", "shout-test")
    assert (alone.code, alone.cases) == (0, [])
    assert "shout-test is a test skill with no cases" in alone.stderr


def test_an_oracle_keeps_the_cases_written_for_it(repo):
    shouter(repo)
    oracle_skill(repo, cases=[{"id": "own"}])

    assert planned(repo) == {"shout": ["one"], "shout-test": ["own"]}


def test_a_change_to_an_oracle_counts_for_its_users(repo):
    shouter(repo)
    oracle_skill(repo)
    repo.skill("zipcode")
    base = repo.commit()
    assert planned(repo, "--changed-since", base) == {}

    oracle_skill(repo, reports())
    assert planned(repo, "--changed-since", base) == {"shout": ["one"]}
    assert planned(repo, "skills/shout", "--changed-since", base) == {"shout": ["one"]}

    shutil.rmtree(repo.root / "skills/shout-test")
    assert planned(repo, "--changed-since", base) == {"shout": ["one"]}


def test_an_oracle_that_cannot_serve_is_told_before_any_model_call(repo, model):
    oracle_skill(repo)
    oracle_skill(repo, at="skills/fussy", front="metadata: {openclaw: {requires: {bins: [no-such-program]}}}")
    for place in ("a", "b"):
        oracle_skill(repo, at=f"{place}/twin")
    repo.write("skills/empty/SKILL.md", "")
    told = {
        "shout-tset": "cases.yml:9: cases[0].checks[0].skill: there is no skill named 'shout-tset'; did you",
        "user-1": "cannot be its own test skill",
        "fussy": "needs the program no-such-program",
        "twin": "may be a/twin or b/twin; give its path",
        "empty": "SKILL.md: is empty",
    }
    for number, name in enumerate(told):
        shouter(repo, name=f"user-{number}", oracle=name)

    run = repo.run("--skill", "user-*", "--skill", "empty")

    assert model.requests == []
    assert run.skills["empty"]["status"] == "fail"
    for number, words in enumerate(told.values()):
        skill = run.skills[f"user-{number}"]
        assert (skill["status"], skill["blame"]) == ("error", "case")
        assert words in skill["reason"]
    assert "there is no skill named 'shout-tset'" in repo.cli("lint").stdout


@pytest.mark.parametrize(("in_git", "place"), [(False, "skills"), (True, "qa/testers")])
def test_path_may_be_one_skill_with_its_oracle_outside(repo, in_git, place):
    shouter(repo)
    oracle_skill(repo, at=f"{place}/shout-test")
    if in_git:
        repo.commit()

    assert repo.run("skills/shout").verdict == ("pass", None, 0)


def test_of_two_namesakes_the_nearer_serves_unless_a_path_says_otherwise(repo):
    oracle_skill(repo)
    oracle_skill(repo, reports(diff()), "other/shout-test")
    shouter(repo)
    shouter(repo, name="by-path", oracle="other/shout-test")

    run = repo.run("--confirm", "0")

    assert {name: skill["status"] for name, skill in run.skills.items()} == {
        "shout": "pass",
        "by-path": "fail",
    }
