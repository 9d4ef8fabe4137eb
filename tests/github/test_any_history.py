"""Random runs, people's edits and API faults, against the stub over HTTP. The rules hold at every step."""

import copy
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.github_stub import BOT, FORBIDDEN, REPO, TOKEN, Fault, GitHubStub
from support.results import record

from skillvigil.github.api import GitHubApi, GitHubError
from skillvigil.github.publish import Publisher
from skillvigil.github.workflow_job import WorkflowJob

RESULTS = ["pass", "pass", "wrong-output", "wrong-output", "timeout", "error", "flaky", "skip", "agent-fail"]
FAULTS = [
    *(Fault(500), Fault(502, done=True), Fault(done=True), Fault(), Fault(200, done=True, raw=b"<html>")),
    *(Fault(429, headers={"Retry-After": 1}), Fault(403, FORBIDDEN)),
]
EDITS = ["complete", "dismiss", "age", "retitle", "unlabel", "annotate", "copy"]

cases = st.fixed_dictionaries({"a": st.sampled_from(RESULTS), "b": st.sampled_from(RESULTS)})
runs = st.tuples(
    st.dictionaries(st.sampled_from(["x/one", "x/two", "y/three"]), cases, min_size=1),
    st.sampled_from(["whole", "whole", "--skill", "--case", "folder", "late"]),
    st.lists(st.none() | st.sampled_from(FAULTS), max_size=14),
)
edits = st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 9)), max_size=2)


@pytest.fixture(scope="module")
def stub():
    server = GitHubStub()
    yield server
    server.close()


def ours(hub):
    """By path, as a reader would tell it from the body. The outage issue is left out."""
    found = {}
    for issue in hub.issues:
        if issue["user"]["login"] == BOT and (place := re.search(r"\[(\w/\w+)/SKILL\.md\]", issue["body"])):
            found.setdefault(place[1], []).append(issue)
    return found


def edit(hub, kind, issue):
    if kind in ("complete", "dismiss", "age") and issue["state"] == "open":
        hub.close_issue(issue, "not_planned" if kind == "dismiss" else "completed", 40 * (kind == "age"))
    elif kind == "retitle":
        issue["title"] = "Look at this"
    elif kind == "unlabel":
        issue["labels"] = []
    elif kind == "annotate":
        issue["body"] = f"My notes\n\n{issue['body']}".replace("\n", "\r\n").replace("\r\r", "\r")
    elif kind == "copy":
        hub.add_issue(issue["title"], issue["body"], "stranger")


def publish(hub, run, faults):
    queue = list(faults)
    hub.fault = lambda request: queue.pop(0) if queue else None
    api = GitHubApi(hub.url, TOKEN, REPO, lambda line: None, lambda seconds: None)
    Publisher(run, REPO, "", WorkflowJob(), api, lambda line: None).update_issues()


def check_closings(before, after, skills, kind):
    for path, issues in before.items():
        for old, new in zip(issues, after[path], strict=False):
            if old["state"] == "open" and new["state"] == "closed":
                if path in skills:
                    failed = re.findall(r"^### (\w)", old["body"], re.M)
                    assert failed and all(skills[path].get(case) == "pass" for case in failed)
                else:
                    assert kind in ("whole", "late") or (kind == "folder" and path.startswith("x/"))


@settings(max_examples=6)
@given(st.lists(st.tuples(runs, edits), min_size=3, max_size=7))
def test_the_rules_hold_in_any_history(stub, history):
    stub.reset()
    for step, ((skills, kind, faults), edits) in enumerate(history):
        if kind == "--case":
            skills = {path: {"a": results["a"]} for path, results in skills.items()}
        elif kind == "folder":
            skills = {path: results for path, results in skills.items() if path.startswith("x/")}
        run = record(
            skills,
            minute=-step if kind == "late" else step,
            filters=(f"{kind} a",) * kind.startswith("--"),
            path="x" if kind == "folder" else ".",
        )
        broken = {skill.path for skill in run.skills if skill.broken}
        before = copy.deepcopy(ours(stub))
        strangers = copy.deepcopy([i for i in stub.issues if i["user"]["login"] != BOT])

        for trouble in (faults, ()):
            with suppress(*[GitHubError] * bool(trouble)):
                publish(stub, run, trouble)
            after = ours(stub)
            check_closings(before, after, skills, kind)
            for path, issues in after.items():
                now_open = {issue["number"] for issue in issues if issue["state"] == "open"}
                was_open = {issue["number"] for issue in before.get(path, ()) if issue["state"] == "open"}
                assert len(now_open) <= 1
                assert path in broken or now_open <= was_open

        for path in broken if kind != "late" else ():
            assert any(i["state"] == "open" or i["state_reason"] == "not_planned" for i in after[path])
        for old in (i for issues in before.values() for i in issues if i["state_reason"] == "not_planned"):
            assert stub.issues[old["number"] - 1]["state"] == "closed"
        assert all(stub.issues[old["number"] - 1] == old for old in strangers)
        assert sum("severity:outage" in str(issue["labels"]) for issue in stub.open) <= 1
        notes = [(comment["on"], comment["body"]) for comment in stub.all_comments]
        assert len(notes) == len(set(notes))
        stub.requests.clear()
        publish(stub, run, ())
        assert stub.writes == []

        for change, index in edits if stub.issues else ():
            edit(stub, change, stub.issues[index % len(stub.issues)])
