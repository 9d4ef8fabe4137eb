"""Turns each planned issue change into API requests, within the write limits of one publish."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from skillvigil.github import markers, texts
from skillvigil.github.fitting import BODY_LIMIT
from skillvigil.github.job import Job
from skillvigil.github.lifecycle import Change
from skillvigil.records.formats import RunRecord

MAX_NEW_ISSUES = 50
MAX_WRITES = 400


@dataclass(frozen=True, slots=True)
class Edit:
    change: Change
    fields: Mapping[str, Any]  # the issue's changed fields, as the API names them
    comment: str | None = None

    @property
    def writes(self) -> int:
        return bool(self.fields) + bool(self.comment)


def within_limits(changes: Iterable[Change], record: RunRecord, job: Job) -> tuple[list[Edit], list[Change]]:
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


def _build_edit(change: Change, record: RunRecord, job: Job) -> Edit:
    mark, filed = change.mark, change.filed
    body = change.subject and texts.body(mark, change.subject, record, job)
    if not filed:
        return Edit(change, {"title": texts.title(mark), "body": body, "labels": texts.labels(mark)})
    if change.step == "dismissed":
        return Edit(change, {})
    issue = filed.issue
    comment = None if issue.locked else texts.comment(change, record, job)
    if not body:
        # The marker's new timestamp keeps an older run from reopening the issue.
        stamped = markers.restamp(issue.body or "", mark)
        closing = {"state": "closed", "state_reason": "completed"}
        return Edit(change, closing | ({"body": stamped} if len(stamped) <= BODY_LIMIT else {}), comment)
    fields: dict[str, Any] = {} if body == issue.body else {"body": body}
    # Keep a title or labels that a person edited, unless the symptom or the skill's name changed.
    if texts.title(mark) != texts.title(filed.mark):
        fields["title"] = texts.title(mark)
    if mark.name != filed.mark.name:
        others = [label.name for label in issue.labels if label.name not in texts.labels(filed.mark)]
        fields["labels"] = list(dict.fromkeys([*texts.labels(mark), *others]))
    if change.step == "reopen":
        fields |= {"state": "open", "state_reason": "reopened"}
    return Edit(change, fields, comment)
