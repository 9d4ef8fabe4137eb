"""The one comment, and the annotations."""

import json

import pytest
from support.github_stub import BOT, FORBIDDEN, REPO, Fault

BROKEN = {"zip": "wrong-output"}


@pytest.fixture(autouse=True)
def pull(hub):
    hub.add_issue("A change", pull=True)


@pytest.mark.parametrize("login", [BOT, "our-app[bot]", "maintainer"])
def test_our_comment_is_edited_and_a_copy_of_it_is_not(hub, publish, login):
    hub.login = login
    publish(BROKEN, "--pr", 1)
    ours = hub.all_comments.pop()["body"]
    for _ in range(120):
        hub.add_comment(1, ours)
    hub.add_comment(1, ours, login)

    publish({"zip": "pass"}, "--pr", 1, write=False)

    assert hub.comments(1)[:-1] == [ours] * 120 and "1 passed" in hub.comments(1)[-1]
    assert len(hub.issues) == 1


def test_a_lost_reply_an_older_run_and_another_scope(hub, publish):
    hub.fail("POST", "/comments", Fault(done=True))
    publish(BROKEN, "--pr", 1, minute=9)
    publish({"zip": "pass"}, "--pr", 1, minute=8)
    publish({"zip": "flaky"}, "--pr", 1, "--scope", "codex")

    assert ["1 failed" in body for body in hub.comments(1)] == [True, False]


def test_the_comment_is_of_the_last_push_whenever_its_jobs_started(hub, publish):
    publish(BROKEN, "--pr", 1, workflow_run=1, minute=9)
    publish({"zip": "pass"}, "--pr", 1, workflow_run=2, minute=5)
    publish(BROKEN, "--pr", 1, workflow_run=1, minute=20)

    assert ["1 failed" in body for body in hub.comments(1)] == [False]


def test_no_skill_makes_no_comment_but_clears_an_earlier_one(hub, publish):
    publish({}, "--pr", 1)
    assert hub.comments(1) == []

    publish(BROKEN, "--pr", 1)
    publish({}, "--pr", 1)
    (comment,) = hub.comments(1)
    assert "No skill to test" in comment


@pytest.mark.parametrize(
    ("head", "actor", "code"),
    [("fork/skills", "someone", 0), (REPO, "dependabot[bot]", 0), (REPO, "someone", 3)],
)
def test_a_read_only_token_is_a_fault_only_where_it_could_write(
    hub, publish, summary, tmp_path, head, actor, code
):
    sides = {"head": {"repo": {"full_name": head}}, "base": {"repo": {"full_name": REPO}}}
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": sides}))
    hub.fail("POST", "", Fault(403, FORBIDDEN), always=True)

    env = {"GITHUB_EVENT_PATH": str(tmp_path / "event.json"), "GITHUB_ACTOR": actor}
    result = publish(BROKEN, "--pr", 1, env=env, code=code)

    assert "`pull-requests: write`" in result.stdout + result.stderr
    assert "::error file=zip/SKILL.md" in result.stdout and "KeyError" in summary.read_text()


def test_annotations_keep_to_what_github_shows(publish):
    skills = {f"s{index}": "wrong-output" for index in range(30)} | {"a,b": "error", "fine": "pass"}
    commands = [line for line in publish(skills, "--pr", 1).stdout.splitlines() if line.startswith("::")]

    assert [line.split()[0] for line in commands] == ["::error"] * 10 + ["::warning"]
    assert commands[-1].startswith("::warning file=a%2Cb/SKILL.md,line=1,")
