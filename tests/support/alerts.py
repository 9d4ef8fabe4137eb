"""A repository's runs, history and issues in memory, for tests of the alert policy. It does no I/O."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from skillvigil.common.domain import Verdict
from skillvigil.github import issue_markers
from skillvigil.github.issue_changes import CLOSING
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_open_close import decide_changes
from skillvigil.github.issue_text import comment
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import TrialSummary
from skillvigil.records.history import State, attach_history, merge_states, state_from_run
from skillvigil.records.history_renames import follow_renames
from support.results import case, record, skill

HOST, FILE = "api.example.com:443", "lib/helper.py"
_FAILED = Verdict("fail", "wrong-output", "the price is missing", 0.9, "costs None")


def _flaky(failures):
    trials = (TrialSummary(dir="", duration_sec=1, status=s) for s in ["fail"] * failures + ["pass"])
    return {"trials": tuple(trials)}


_SPECIAL = {
    "host": ("network-error", {"host": HOST}),
    "file": ("wrong-output", {"shared_file": FILE}),
    "judged": ("wrong-output", {"exit_code": 0, "verdict": _FAILED}),
    "probe": ("pass", {"via": "probe"}),
    "flaky": ("flaky", _flaky(1)),
    "mostly-wrong": ("flaky", _flaky(4)),
}


def made_case(result, key):
    """Like `results.case`, with the results above too. A prompt follows the key after `=`."""
    base, fields = _SPECIAL.get(result, (result, {}))
    key, _, prompt = key.partition("=")
    return replace(case(base, key, prompt=prompt or key), **fields)


def made_skills(results):
    by_path = {path: {"a": r} if isinstance(r, str) else r for path, r in results.items()}
    return [skill(path, [made_case(r, key) for key, r in cases.items()]) for path, cases in by_path.items()]


class Alerts:
    def __init__(self):
        self.state, self.issues, self.minute = State(), [], 0
        self.notifications = Counter()  # by issue number

    def run(self, results, times=1, **info):
        """Runs and publishes. Returns the last run's record."""
        for _ in range(times):
            self.minute += 1
            run = record(made_skills(results), **{"minute": self.minute, "namesakes": ()} | info)
            self.state = follow_renames(merge_states([self.state, state_from_run(run)]), run)
            self.publish(run := attach_history(run, self.state))
        return run

    def publish(self, run):
        changes = decide_changes(run, self.issues, "", datetime.now(UTC))
        for change in (change for change in changes if change.step != "dismissed"):
            if not change.filed:
                self.issues.append(Issue(number=len(self.issues) + 1))
            issue = change.filed.issue if change.filed else self.issues[-1]
            fields = issue.model_dump() | {"body": issue_markers.write(change.mark)}
            if change.step in CLOSING:
                fields |= {"state": "closed", "state_reason": "completed", "closed_at": datetime.now(UTC)}
            elif change.step == "reopen":
                fields |= {"state": "open", "state_reason": "reopened", "closed_at": None}
            self.issues[issue.number - 1] = Issue(**fields)
            self.notifications[issue.number] += change.step in ("open", "reopen", *CLOSING)
            self.notifications[issue.number] += bool(comment(change, run, WorkflowJob()))
        return changes

    def dismiss(self, number):
        fields = {"state": "closed", "state_reason": "not_planned", "closed_at": datetime.now(UTC)}
        self.issues[number - 1] = Issue(**self.issues[number - 1].model_dump() | fields)

    def lose_history(self):
        self.state = State()

    @property
    def open(self):
        """The open issues by number, each as its kind and the paths of its skills."""
        marks = {issue.number: issue.mark for issue in self.issues if issue.is_open}
        return {n: (mark.kind, *(s.path for s in mark.skills or [mark])) for n, mark in marks.items()}
