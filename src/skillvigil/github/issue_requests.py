"""Turns each planned issue change into API requests, within the write limits of one publish."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from skillvigil.github import issue_markers, issue_text
from skillvigil.github.issue_changes import CLOSING, IssueChange
from skillvigil.github.size_limits import BODY_LIMIT
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import RunRecord

MAX_NEW_ISSUES = 50
MAX_WRITES = 400


@dataclass(frozen=True, slots=True)
class IssueEdit:
    change: IssueChange
    fields: Mapping[str, Any]  # the issue's changed fields, as the API names them
    comment: str | None = None

    @property
    def writes(self) -> int:
        return bool(self.fields) + bool(self.comment)


def plan_edits(
    changes: Iterable[IssueChange], record: RunRecord, job: WorkflowJob
) -> tuple[list[IssueEdit], list[IssueChange]]:
    """Returns the edits to make now, and the changes postponed to the next run."""
    edits, waiting = [], []
    new = writes = 0
    for change in changes:
        edit = None if not change.filed and new == MAX_NEW_ISSUES else _build_edit(change, record, job)
        if edit and writes + edit.writes <= MAX_WRITES:
            edits.append(edit)
            new += not change.filed
            writes += edit.writes
        else:
            waiting.append(change)
    return edits, waiting


def _build_edit(change: IssueChange, record: RunRecord, job: WorkflowJob) -> IssueEdit:
    mark, filed = change.mark, change.filed
    body = change.subject and issue_text.body(mark, change.subject, record, job)
    if not filed:
        return IssueEdit(
            change, {"title": issue_text.title(mark), "body": body, "labels": issue_text.labels(mark)}
        )
    if change.step == "dismissed":
        return IssueEdit(change, {})
    issue = filed.issue
    comment = None if issue.locked else issue_text.comment(change, record, job)
    if not body:
        # The marker's new timestamp keeps an older run from reopening the issue.
        stamped = issue_markers.replace_marker(issue.body or "", mark)
        closing = {"state": "closed", "state_reason": "completed"} if change.step in CLOSING else {}
        return IssueEdit(change, closing | ({"body": stamped} if len(stamped) <= BODY_LIMIT else {}), comment)
    fields: dict[str, Any] = {} if body == issue.body else {"body": body}
    # Keep a title or labels that a person edited, unless the symptom or the skill's name changed.
    if issue_text.title(mark) != issue_text.title(filed.mark):
        fields["title"] = issue_text.title(mark)
    if issue_text.labels(mark) != issue_text.labels(filed.mark):
        others = [label.name for label in issue.labels if label.name not in issue_text.labels(filed.mark)]
        fields["labels"] = list(dict.fromkeys([*issue_text.labels(mark), *others]))
    if change.step == "reopen":
        fields |= {"state": "open", "state_reason": "reopened"}
    return IssueEdit(change, fields, comment)
