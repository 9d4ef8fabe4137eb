"""GitHub misbehaves, or is used wrongly."""

import time

import pytest
from support.github_stub import BOT, FORBIDDEN, REPO, TOKEN, Fault
from support.results import record

from skillvigil.github.api import GitHubApi, GitHubError
from skillvigil.github.publish import Publisher
from skillvigil.github.workflow_job import WorkflowJob

BROKEN = {"zip": "wrong-output"}


@pytest.mark.parametrize(
    "fault",
    [Fault(done=True), Fault(502, done=True), Fault(201, done=True, raw=b'{"numb'), Fault(500)],
    ids=["dropped", "502", "cut short", "not made"],
)
def test_a_create_with_no_clear_reply_makes_one_issue(hub, publish, fault):
    hub.fail("POST", "/issues$", fault)
    assert "Opened #1" in publish(BROKEN).stdout
    assert len(hub.issues) == 1


@pytest.mark.parametrize("login", [BOT, "maintainer"])
def test_300_other_issues_and_a_dropped_label_make_no_duplicate(hub, publish, login):
    hub.login, hub.may_label = login, False
    publish(BROKEN)
    for index in range(300):
        hub.add_issue(f"Other {index}", None, login, ["auto-qa"])

    publish(BROKEN)
    assert len(hub.issues) == 301
    publish({"zip": "pass"})
    assert len(hub.open) == 300


def test_100_healthy_skills_take_at_most_5_requests(hub, publish):
    for index in range(300):
        hub.add_issue(f"Other {index}")
    publish({f"s{index}": "pass" for index in range(100)}, env={"GITHUB_REF": "refs/heads/main"})
    assert len(hub.requests) == 4


def test_a_rate_limit_is_waited_out(hub, publish):
    hub.fail("POST", "/issues$", Fault(403, "You have exceeded a secondary rate limit", {"Retry-After": 1}))
    assert "Waiting 1 s" in publish(BROKEN).stdout
    assert len(hub.issues) == 1


def test_each_kind_of_rate_limit_gets_its_wait_and_a_long_one_is_refused(hub):
    def spent(seconds):
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
        return Fault(403, "API rate limit exceeded", headers)

    waits = []
    api = GitHubApi(hub.url, TOKEN, REPO, lambda line: None, waits.append)
    hub.fail(
        "GET", "", spent(300), Fault(429, headers={"Retry-After": 7}), Fault(403, "secondary rate limit")
    )
    assert api.default_branch() == "main"
    assert 200 < waits[0] <= 301 and waits[1:] == [7, 60]

    for fault in (spent(3000), Fault(429, headers={"Retry-After": 0})):
        hub.fail("GET", "", fault, always=True)
        with pytest.raises(GitHubError, match="rate limit"):
            GitHubApi(hub.url, TOKEN, REPO, lambda line: None, waits.append).default_branch()
    assert max(waits) < 900


@pytest.mark.parametrize(
    ("method", "fault", "advice"),
    [
        ("POST", Fault(403, FORBIDDEN), "`issues: write`"),
        ("GET", Fault(404, "Not Found"), f"--repo {REPO}"),
        ("POST", Fault(410, "Issues are disabled for this repo"), "Turn issues on"),
        (".*", Fault(401, f"Bad credentials: {TOKEN}"), "GITHUB_TOKEN is wrong"),
    ],
)
def test_a_refusal_says_how_to_mend_it(hub, publish, summary, method, fault, advice):
    hub.fail(method, "", fault, always=True)
    result = publish(BROKEN | {"map": "timeout"}, code=3)
    assert advice in result.stderr and len(hub.writes) <= 1
    assert "zip" in summary.read_text() and TOKEN not in result.stderr + summary.read_text()


def test_when_github_is_down_the_summary_is_written_and_publishing_again_is_safe(hub, publish, summary):
    publish(BROKEN)
    skills = {"zip": "pass", "map": "timeout"}
    hub.fail("PATCH", "", Fault(503, raw=b"<html>Unicorn!</html>"), always=True)

    assert "safe to publish again" in publish(skills, minute=5, code=3).stderr
    assert "### map / smoke" in summary.read_text() and "503" in summary.read_text()
    assert f"Opened [#2](https://github.com/{REPO}/issues/2)" in summary.read_text()

    hub.fail("PATCH", "")
    publish(skills, minute=5)
    assert [issue["state"] for issue in hub.issues] == ["closed", "open"] and len(hub.comments(1)) == 1
    publish(skills, minute=5)
    assert hub.writes == []


def test_one_refused_issue_does_not_stop_the_others(hub, publish):
    hub.fail("POST", "/issues$", Fault(422, "Validation Failed"))
    assert "Could not open" in publish(BROKEN | {"map": "timeout"}, code=3).stdout
    assert len(hub.issues) == 1


def test_a_lasting_server_error_on_one_issue_does_not_stop_the_others(hub, publish):
    publish(BROKEN | {"map": "timeout"})
    hub.fail("PATCH", "/issues/1$", Fault(500), always=True)
    api, log = GitHubApi(hub.url, TOKEN, REPO, print, lambda seconds: None), []
    fixed = record({"map": "pass", "zip": "pass"}, minute=5)

    with pytest.raises(GitHubError, match=r"1 change could not be made.*500"):
        Publisher(fixed, REPO, "", WorkflowJob(), api, log.append).update_issues()
    assert [issue["number"] for issue in hub.open] == [1] and "Could not close #1" in log[0]


def test_a_run_from_the_future_does_not_freeze_its_issue(hub, publish):
    publish(BROKEN, started_at="8000-01-01T00:00:00Z")
    publish({"zip": "pass"})
    assert (len(hub.issues), hub.open) == (1, [])


def test_a_dry_run_needs_no_working_github(hub, publish):
    result = publish(BROKEN, write=False, env={"GITHUB_TOKEN": "expired-token"})
    assert "could not be read" in result.stdout and "Would open" in result.stdout


def test_a_summary_that_cannot_be_written_does_not_stop_the_issues(hub, publish, tmp_path):
    result = publish(BROKEN, env={"GITHUB_STEP_SUMMARY": str(tmp_path)}, code=3)
    assert "summary cannot be written" in result.stderr and len(hub.issues) == 1


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["--repo", "skills"], {}, "OWNER/NAME"),
        (["--scope", "x" * 201], {}, "200 characters"),
        ([], {"GITHUB_TOKEN": None}, "GITHUB_TOKEN is not set"),
        ([], {"GITHUB_TOKEN": "two\nlines"}, "GITHUB_TOKEN holds"),
        ([], {"GITHUB_API_URL": "no address"}, "GITHUB_API_URL"),
    ],
)
def test_wrong_usage_is_named(hub, publish, flags, env, cause):
    assert cause in publish(BROKEN, *flags, env=env, code=2).stderr
    assert hub.requests == []
