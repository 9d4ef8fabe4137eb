"""Real runs, published to a GitHub API that we did not write."""

from hashlib import sha1

import pytest

BUG = """python3 -c 'print({"zip": 1}["code"])'"""
FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


@pytest.fixture
def name(emulate):
    return emulate.new_repo()


@pytest.fixture
def publish(repo, emulate, name):
    def publish(script, *flags, env=None):
        repo.skill("zipcode", script, FINDS)
        run = repo.run("--confirm", 0, env=env)
        result = repo.cli("publish", run.out, "--repo", name, *flags, env=emulate.env)
        assert result.code == 0, result.stderr
        return result

    return publish


def test_an_issue_looks_after_itself(emulate, name, publish):
    def after(script):
        publish(script, "--create-issues")
        return [(i["state"], len(emulate.comments(name, i["number"]))) for i in emulate.issues(name)]

    assert after("echo 06236") == []
    assert after(BUG) == [("open", 0)]
    (issue,) = emulate.issues(name)
    assert issue["title"] == "[auto-qa] zipcode broken: wrong-output"
    assert {label["name"] for label in issue["labels"]} == {"auto-qa", "severity:fail", "skill:zipcode"}
    assert f"<!-- symptom_hash:{sha1(b'zipcode|wrong-output').hexdigest()[:12]} -->" in issue["body"]
    for part in ("Find it.", "scripts/run.sh", "KeyError: 'code'", "--skill skills/zipcode --case finds"):
        assert part in issue["body"]
    assert after(BUG) == [("open", 0)]
    assert after("echo 06236") == [("closed", 1)]
    assert after(BUG) == [("open", 1)]
    assert after("no-such-program") == [("open", 1)]
    assert emulate.issues(name)[0]["title"] == "[auto-qa] zipcode broken: cli-missing"

    emulate.call("PATCH", f"/repos/{name}/issues/1", {"state": "closed", "state_reason": "not_planned"})
    assert after("no-such-program") == [("closed", 1)]
    assert after(BUG) == [("closed", 1), ("open", 0)]


def test_a_pull_request_has_one_comment_and_no_issue(emulate, name, publish):
    number = emulate.new_pull(name)

    broken = publish(BUG, "--pr", number, "--create-issues")
    (comment,) = emulate.comments(name, number)
    assert "KeyError: 'code'" in comment
    assert (
        "::error file=skills/zipcode/SKILL.md,line=1,title=zipcode fails%3A wrong-output::" in broken.stdout
    )

    publish("echo 06236", "--pr", number, "--create-issues")
    (comment,) = emulate.comments(name, number)
    assert "1 passed" in comment and "KeyError" not in comment
    assert emulate.issues(name) == []


def test_a_run_remembers_that_it_was_of_another_branch(emulate, name, publish):
    result = publish(BUG, "--create-issues", env={"GITHUB_REF": "refs/heads/draft"})
    assert "the default branch is main" in result.stdout
    assert emulate.issues(name) == []

    publish(BUG, "--create-issues", env={"GITHUB_REF": "refs/heads/main"})
    assert len(emulate.issues(name)) == 1
