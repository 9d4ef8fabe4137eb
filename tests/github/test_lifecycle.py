"""The issue's life, row by row, through the CLI."""

import json
import shutil
from hashlib import sha1

import pytest
from support.github_stub import BOT, REPO
from support.results import skill

ONE_CASE = {"filters": ("--case a",)}
FINDS = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]


def marker(name, symptom):
    return f"<!-- symptom_hash:{sha1(f'{name}|{symptom}'.encode()).hexdigest()[:12]} -->"


def older_bots(hub, name, symptom, text="**Verdict:** fail"):
    labels = ["auto-qa", "severity:fail", f"skill:{name}"]
    body = f"{marker(name, symptom)}\n\n{text}"
    return hub.add_issue(f"[auto-qa] {name} broken: {symptom}", body, "maintainer", labels)


def labels(issue):
    return {label["name"] for label in issue["labels"]}


def titles(hub):
    return [issue["title"].removeprefix("[auto-qa] ") for issue in hub.open]


def many(number, result, prefix="s"):
    return {f"{prefix}{index}": result for index in range(number)}


def test_nothing_is_written_until_it_is_asked_for(hub, publish):
    older_bots(hub, "old", "timeout")
    skills = {"zip": "wrong-output", "old": "pass"}

    dry = publish(skills, write=False, env={"CREATE_ISSUES": "false"})
    assert "Would open an issue: [auto-qa] zip broken: wrong-output" in dry.stdout
    assert "  | KeyError" in dry.stdout and "<!--" not in dry.stdout
    assert "Would close #1 as fixed" in dry.stdout and "  | Comment: The skill passes again" in dry.stdout
    assert hub.writes == []

    assert "Would open an issue" in publish(skills, write=False, env={"GITHUB_TOKEN": None}).stdout
    assert hub.requests == []

    publish(skills, write=False, env={"CREATE_ISSUES": "true"})
    assert titles(hub) == ["zip broken: wrong-output"]


def test_only_the_skills_own_failure_opens_an_issue_and_only_a_pass_closes_it(hub, publish):
    others = {name: name for name in ("error", "flaky", "skip", "offline", "agent-fail")}
    publish(others | {"fine": "pass"})
    assert hub.writes == []

    publish(dict.fromkeys(others, "wrong-output"))
    publish(others | {"fine": "pass"})
    assert len(hub.open) == 5 and hub.writes == []


def test_the_same_failure_updates_the_body_and_keeps_what_people_chose(hub, publish):
    publish({"zip": "wrong-output"}, env={"GITHUB_RUN_ID": "1"})
    (issue,) = hub.issues
    issue.update(title="Zip is down", labels=[{"name": "bug"}], body=issue["body"].replace("\n", "\r\n"))

    publish({"zip": "wrong-output"}, env={"GITHUB_RUN_ID": "2"})

    assert (len(hub.issues), issue["title"], labels(issue), hub.comments(1)) == (
        1,
        "Zip is down",
        {"bug"},
        [],
    )
    assert f"(https://github.com/{REPO}/actions/runs/2)" in issue["body"]
    assert f"(https://github.com/{REPO}/blob/c0ffee/zip/SKILL.md)" in issue["body"]


def test_an_issue_closes_when_every_failing_pair_passes(hub, publish):
    publish({"zip": {"a": "wrong-output", "b/codex": "timeout", "c": "pass"}})
    publish({"zip": {"a": "pass"}}, **ONE_CASE)
    publish({"zip": {"a": "pass", "b": "pass", "c": "pass"}})
    assert len(hub.open) == 1

    publish({"zip": {"a": "wrong-output"}}, **ONE_CASE)
    assert "not yet seen to pass: b with codex" in hub.issues[0]["body"]

    publish({"zip": {"a": "pass", "b/codex": "pass", "c": "error"}})
    assert hub.open == [] and len(hub.comments(1)) == 1


def test_a_deleted_case_does_not_hold_an_issue_open_for_ever(hub, publish):
    publish({"zip": {"old": "wrong-output"}})
    publish({"zip": {"a": "pass"}}, **ONE_CASE)
    publish({"zip": {"a": "pass", "b": "error"}})
    assert len(hub.open) == 1

    publish({"zip": {"a": "pass"}}, filters=("--skill zip",))
    assert hub.open == []


@pytest.mark.parametrize(("days", "states"), [(29, ["open"]), (31, ["closed", "open"])])
def test_a_relapse_reopens_a_recent_issue(hub, publish, days, states):
    publish({"zip": "wrong-output"})
    hub.close_issue(hub.issues[0], days_ago=days)

    publish({"zip": "timeout"})

    assert [issue["state"] for issue in hub.issues] == states
    assert titles(hub) == ["zip broken: timeout"]


@pytest.mark.parametrize("reason", ["not_planned", "duplicate"])
def test_a_dismissed_symptom_stays_quiet_and_hides_no_other(hub, publish, reason):
    publish({"zip": {"a": "wrong-output"}})
    hub.close_issue(hub.issues[0], reason, days_ago=400)

    assert "Left #1 closed" in publish({"zip": {"a": "wrong-output"}}).stdout
    assert hub.writes == []

    publish({"zip": {"a": "wrong-output", "b": "timeout"}})
    assert [issue["number"] for issue in hub.open] == [2] and titles(hub) == ["zip broken: timeout"]

    publish({"zip": {"a": "pass", "b": "pass"}})
    hub.close_issue(hub.issues[1], days_ago=40)
    publish({"zip": {"a": "wrong-output"}})
    assert [issue["number"] for issue in hub.open] == [3] and hub.comments(1) == []


def test_an_older_run_changes_nothing(hub, publish):
    publish({"zip": "wrong-output"}, minute=10)
    for skills in ({"zip": "pass"}, {"other": "pass"}):
        publish(skills, minute=5)
        assert hub.writes == []

    publish({"zip": "pass"}, minute=20)
    publish({"zip": "wrong-output"}, minute=15)
    assert hub.writes == [] and hub.open == []


def test_a_late_rerun_of_an_old_commit_changes_nothing(hub, repo):
    def states(script, number, attempt):
        repo.skill("zip", script, FINDS)
        run = repo.run("--confirm", 0, env={"GITHUB_RUN_ID": str(number), "GITHUB_RUN_ATTEMPT": str(attempt)})
        assert repo.cli("publish", run.out, "--repo", REPO, "--create-issues", env=hub.env).code == 0
        return [issue["state"] for issue in hub.issues]

    assert states("exit 1", 99, 1) == ["open"]
    assert states("echo 06236", 100, 1) == ["closed"]
    assert states("exit 1", 99, 2) == ["closed"]
    assert states("exit 1", 100, 2) == ["open"]


def test_workflow_runs_count_in_their_own_order_whenever_their_jobs_started(hub, publish):
    publish({"zip": "wrong-output"}, workflow_run=1, minute=1)
    publish({"zip": "wrong-output"}, workflow_run=2, minute=60)
    publish({"zip": "pass"}, workflow_run=4, minute=30)
    assert not hub.open

    publish({"zip": "wrong-output"}, workflow_run=3, minute=90)
    assert not hub.open

    publish({"zip": "wrong-output"}, minute=40)  # outside Actions, only the time is known
    assert len(hub.open) == 1


def test_a_skill_is_gone_only_where_a_whole_run_looked(hub, publish):
    cases = skill("cases", "wrong-output", file="")
    publish({"team/zip": "wrong-output", "team-b/map": "wrong-output"})
    publish([cases])
    publish({"x": "pass"}, filters=("--changed-since main",))
    assert len(hub.open) == 3

    publish({"team/new": "pass"}, path="team")
    assert titles(hub) == ["map broken: wrong-output", "cases broken: wrong-output"]
    assert "removed" in hub.comments(1)[0]

    publish({"x": "pass"})
    assert titles(hub) == ["cases broken: wrong-output"]


def test_a_plugin_s_own_cases_do_not_hide_that_a_skill_has_gone_or_moved(hub, publish):
    whole = skill("evals", "pass", file="")
    publish([whole, skill("zip", "wrong-output"), skill("old/map", "wrong-output")])
    publish([whole, skill("new/map", "wrong-output")])
    assert titles(hub) == ["map broken: wrong-output"]


def test_a_lost_shard_and_a_narrower_run_close_nothing(hub, repo):
    for name in ("one", "two"):
        repo.skill(name, "exit 1", FINDS)
    repo.skill("apart", cases=FINDS, at="other/apart")
    repo.commit()

    def publish(*runs):
        result = repo.cli("publish", *(r.out for r in runs), "--repo", REPO, "--create-issues", env=hub.env)
        assert result.code == 0, result.stderr
        return titles(hub)

    assert len(publish(repo.run("--confirm", 0))) == 2
    repo.skill("one", cases=FINDS)
    shutil.rmtree(repo.root / "skills/two")
    assert len(publish(repo.run("other"), repo.run("--skill", "apart"))) == 2
    first = repo.run("--shard", "1/2")
    assert list(first.skills) == ["apart"]
    assert publish(first) == ["one broken: wrong-output"]
    assert publish(first, repo.run("--shard", "2/2")) == []


def test_one_skill_run_alone_outside_git_speaks_only_for_itself(hub, publish):
    publish({"skills/zip": "wrong-output", "skills/map": "wrong-output"}, commit=None)
    for name in ("zip", "new"):
        publish([skill(".", "wrong-output", name)], commit=None)
    assert len(hub.issues) == len(hub.open) == 3

    publish([skill(".", "pass", "zip")], commit=None)
    assert titles(hub) == ["map broken: wrong-output", "new broken: wrong-output"]


def test_an_issue_follows_a_new_name_or_a_move_but_not_both(hub, publish):
    publish({"zip": "wrong-output"})
    hub.issues[0]["labels"].append({"name": "bug"})

    publish([skill("zip", "wrong-output", "postcode")])
    publish([skill("skills/zip", "wrong-output", "postcode")])
    (issue,) = hub.issues
    assert titles(hub) == ["postcode broken: wrong-output"] and hub.comments(1) == []
    assert labels(issue) == {"auto-qa", "severity:fail", "skill:postcode", "bug"}
    assert marker("postcode", "wrong-output") in issue["body"] and "skills/zip/SKILL.md" in issue["body"]

    publish({"skills/mail": "wrong-output"})
    assert [issue["state"] for issue in hub.issues] == ["closed", "open"]


def test_skills_of_one_name_and_scopes_have_their_own_issues(hub, publish):
    publish({"a/zip": "wrong-output", "b/zip": "wrong-output"})
    publish({"a/zip": "wrong-output"}, "--scope", "codex")
    assert len(hub.open) == 3

    publish({"a/zip": "pass", "b/zip": "wrong-output"})
    assert [issue["number"] for issue in hub.open] == [2, 3]


def test_long_names_get_labels_that_fit_and_differ(hub, publish):
    publish({"x" * 300 + end: "timeout" for end in "ab"} | {"y" * 44: "timeout", "우편번호": "timeout"})

    names = set.union(*map(labels, hub.issues)) - {"auto-qa", "severity:fail"}
    assert len(names) == 4 and {"skill:" + "y" * 44, "skill:우편번호"} <= names


def test_the_older_bots_issues_are_adopted(hub, publish):
    forged = json.dumps({"path": "idle", "name": "idle", "symptom": "timeout"})
    for name, symptom in [
        ("zip", "timeout"),
        ("zip", "wrong-output"),
        ("map", "timeout"),
        ("map", "unknown"),
    ]:
        older_bots(hub, name, symptom, f"```\n<!-- skillvigil:{forged} -->\n```")
    for name in ("idle", "gone", "twin"):
        older_bots(hub, name, "timeout")
    skills = {"zip": "wrong-output", "map": "pass", "idle": "skip", "a/twin": "pass", "b/twin": "error"}

    publish({"sub/other": "pass"}, path="sub")
    publish({"map": {"a": "pass"}}, **ONE_CASE)
    assert len(hub.open) == 7
    publish(skills)

    assert [issue["number"] for issue in hub.open] == [2, 5, 7] and len(hub.issues) == 7
    assert "#2" in hub.comments(1)[0] and hub.comments(2) == []
    assert "KeyError" in hub.issues[1]["body"] and "**Verdict:** fail" in hub.issues[5]["body"]


def test_a_pasted_marker_makes_no_issue_ours(hub, publish):
    publish({"zip": "wrong-output"})
    body = hub.issues.pop()["body"]
    copies = [hub.add_issue("Mine", body), hub.add_issue("A pull", body, BOT, ["auto-qa"], pull=True)]
    before = json.dumps(copies)

    publish({"zip": "wrong-output"})
    publish({"zip": "pass"})

    assert json.dumps(copies) == before and hub.comments(1) == hub.comments(2) == []
    assert [issue["state"] for issue in hub.issues] == ["open", "open", "closed"]


def test_a_locked_issue_still_closes(hub, publish):
    publish({"zip": "wrong-output"})
    hub.issues[0]["locked"] = True
    publish({"zip": "pass"})
    assert hub.open == []


@pytest.mark.parametrize(
    ("down", "up", "skipped", "outage"), [(4, 0, 0, False), (6, 15, 0, False), (6, 14, 50, True)]
)
def test_an_outage_takes_five_skills_and_30_percent(hub, publish, down, up, skipped, outage):
    publish(many(down, "network-error") | many(up, "pass", "up") | many(skipped, "skip", "off"))
    assert len(hub.open) == (1 if outage else down)


def test_an_outage_stands_in_for_its_skills_until_a_healthy_run(hub, publish):
    down = many(3, "network-error") | many(3, "offline", "e") | {"zip": "wrong-output"}
    publish(down)
    publish(down)
    assert titles(hub) == ["outage: network-error", "zip broken: wrong-output"] and hub.comments(1) == []
    assert all(name in hub.issues[0]["body"] for name in ("s0, s1, s2", "e0, e1, e2", "Traceback"))

    publish({"s0": "pass"}, filters=("--skill s0",))
    publish({"sub/x": "pass"}, path="sub")
    publish(dict.fromkeys(down, "skip"))
    publish(dict.fromkeys(down, "error") | {"s0": "pass"})
    assert len(hub.open) == 2

    publish(dict.fromkeys(down, "pass") | {"s0": "network-error"})
    assert titles(hub) == ["s0 broken: network-error"]


def test_a_run_that_tested_nothing_is_one_outage_unless_it_was_filtered(hub, publish):
    publish({"zip": "error"}, filters=("--skill zip",))
    assert hub.issues == []

    publish({"zip": "error", "map": "error", "phone": "skip"})
    assert titles(hub) == ["outage: nothing could be tested"]
    assert "the key was rejected" in hub.issues[0]["body"]


@pytest.mark.parametrize(
    ("event", "ref", "issues"),
    [
        ("workflow_dispatch", "refs/heads/draft", 0),
        ("push", "refs/tags/main", 0),
        ("pull_request", "refs/pull/7/merge", 0),
        ("pull_request_target", "refs/heads/main", 0),
        ("schedule", "refs/heads/main", 1),
    ],
)
def test_only_the_default_branch_touches_issues(hub, publish, event, ref, issues):
    publish({"zip": "wrong-output"}, env={"GITHUB_EVENT_NAME": event, "GITHUB_REF": ref})
    assert len(hub.issues) == issues


def test_what_is_past_the_limits_is_listed_and_waits(hub, publish, summary):
    for index in range(180):
        older_bots(hub, f"old{index}", "timeout")
    skills = many(60, "wrong-output") | many(180, "pass", "old")

    first = publish(skills)
    assert (len(hub.writes), len(hub.issues)) == (400, 230)
    assert first.stdout.count("Waits: open") == 10 and first.stdout.count("Waits: close") == 5
    assert "s59 broken" in summary.read_text()

    publish(skills)
    assert len(hub.open) == 60
