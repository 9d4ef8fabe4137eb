"""Publishes a run as issues or as a pull request comment, and its repairs as pull requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from skillvigil.common.errors import UsageError
from skillvigil.common.text import pluralize
from skillvigil.github import issue_client, issue_markers, issue_open_close, issue_policy, issue_text
from skillvigil.github.api import GitHubApi, GitHubError, GitHubRefusal, GitHubUnavailable
from skillvigil.github.issue_changes import IssueAction, IssueChange
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_requests import MAX_NEW_ISSUES, MAX_WRITES, IssueEdit, plan_edits
from skillvigil.github.pull_request import upsert_comment
from skillvigil.github.redaction import Redactor
from skillvigil.github.repair_attempts import MAX_REPAIRS, Failure, find_attempt, open_failures
from skillvigil.github.repair_proposals import Proposer
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import RunRecord

_MAX_FAILED_EDITS = 10
_WORDS: dict[IssueAction, tuple[str, str, str]] = {  # infinitive, past tense, suffix
    "open": ("open", "Opened", ""),
    "reopen": ("reopen", "Reopened", ""),
    "extend": ("add skills to", "Added skills to", ""),
    "retitle": ("retitle", "Retitled", ""),
    "refresh": ("update", "Updated", ""),
    "fixed": ("close", "Closed", " as fixed"),
    "removed": ("close", "Closed", " as its skill is gone"),
    "continued": ("close", "Closed", " as its cause is gone"),
    "unmute": ("unmute", "Unmuted", ", so that the next failure is reported"),
    "track": ("note this run in", "Noted this run in", ""),
    "duplicate": ("close", "Closed", " as a duplicate"),
    "dismissed": ("leave", "Left", " closed, as a person chose"),
}


@dataclass(frozen=True, slots=True)
class Publisher:
    record: RunRecord
    repository: str
    scope: str
    job: WorkflowJob
    api: GitHubApi | None  # None without a token
    say: Callable[[str], None]

    def comment(self, number: int) -> None:
        try:
            self.say(upsert_comment(self._require_api(), number, self.record, self.scope, self.job))
        except GitHubRefusal as refusal:
            advice = self._advice(refusal, "pull-requests")
            if refusal.status != 403 or self.job.own_pull_request:
                raise GitHubError(advice) from None
            self.say(f"No comment on #{number}: a fork's token can only read. If this is no fork: {advice}")

    def preview_issues(self, quote: Callable[[str], None]) -> None:
        """`quote` shows a text of several lines."""
        try:
            issues = self._read_issues()
        except GitHubError as error:
            cause = self._advice(error, "issues") if isinstance(error, GitHubRefusal) else error
            self.say(f"The issues could not be read, so this assumes that there are none. {cause}")
            issues = []
        if issues is None:
            return
        if not self.api:
            self.say("There is no GITHUB_TOKEN to read the issues with, so this assumes that there are none.")
        edits, waiting = self._plan(issues)
        for edit in edits:
            self.say(_describe(edit.change, f"Would {_WORDS[edit.change.step][0]}"))
            if edit.change.subject and "body" in edit.fields:
                quote(issue_markers.remove_markers(edit.fields["body"]))
            if edit.comment:
                quote(f"Comment: {edit.comment}")
        self._report_postponed(waiting)
        self.say("This was a dry run. To write issues, add --create-issues or set CREATE_ISSUES=true.")

    def update_issues(self) -> None:
        try:
            if (issues := self._read_issues()) is not None:
                api = self._require_api()
                edits, waiting = self._plan(issues)
                self._apply(api, edits)
                self._report_postponed(waiting)
        except GitHubRefusal as refusal:
            raise GitHubError(self._advice(refusal, "issues")) from None

    def failures_to_repair(self) -> list[Failure]:
        try:
            return list(islice(filter(self._needs_repair, self._open_failures()), MAX_REPAIRS))
        except GitHubRefusal as refusal:
            raise GitHubError(self._advice(refusal, "pull-requests")) from None

    def propose(self, files: Sequence[Path], redact: Redactor) -> None:
        if not files:
            self.say("There is no repair to propose.")
            return
        try:
            api = self._require_api()
            failures = {failure.skill.path: failure for failure in self._open_failures()}
            Proposer(api, self.record.run, failures, self.job, redact, self.say).publish(files)
        except GitHubRefusal as refusal:
            raise GitHubError(self._advice(refusal, "pull-requests")) from None

    def _open_failures(self) -> list[Failure]:
        return list(open_failures(self.record, self._read_issues() or (), self.scope, datetime.now(UTC)))

    def _needs_repair(self, failure: Failure) -> bool:
        attempt = find_attempt(self._require_api(), failure)
        if attempt.pull:
            obstacle = f"this failure has had #{attempt.pull.number}"
        elif attempt.comment:
            obstacle = "a comment there says how the last one ended"
        elif failure.filed.issue.locked:
            obstacle = "it is locked, so an attempt could not be noted there"
        else:
            return True
        self.say(f"No repair for #{failure.number}: {obstacle}.")
        return False

    def _read_issues(self) -> list[Issue] | None:
        """Returns None if either the recorded run or the current job is not allowed to change issues."""
        runs = (self.record.run, replace(self.record.run, event=self.job.event, ref=self.job.ref))
        api, branch = self.api, self.job.default_branch
        reasons = [issue_policy.reason_to_skip_issues(run, branch) for run in runs]
        if api and not branch and not any(reasons) and any(run.ref for run in runs):
            branch = api.default_branch()
            reasons = [issue_policy.reason_to_skip_issues(run, branch) for run in runs]
        if reason := next(filter(None, reasons), None):
            self.say(f"Issues are left alone: {reason}.")
            return None
        return issue_client.list_our_issues(api) if api else []

    def _plan(self, issues: list[Issue]) -> tuple[list[IssueEdit], list[IssueChange]]:
        changes = issue_open_close.decide_changes(self.record, issues, self.scope, datetime.now(UTC))
        edits, waiting = plan_edits(changes, self.record, self.job)
        edits = [edit for edit in edits if edit.writes or edit.change.step == "dismissed"]
        if not edits:
            self.say("No issue needs a change.")
        return edits, waiting

    def _report_postponed(self, waiting: list[IssueChange]) -> None:
        if waiting:
            self.say(
                f"One publish makes at most {MAX_NEW_ISSUES} new issues and {MAX_WRITES} writes. "
                f"Waiting for the next run: {pluralize(len(waiting), 'change')}."
            )
        for change in waiting:
            self.say(_describe(change, f"Waits: {_WORDS[change.step][0]}"))

    def _apply(self, api: GitHubApi, edits: list[IssueEdit]) -> None:
        """An issue that is deleted, rejected or answered with a server error must not stop the others."""
        errors: list[GitHubError] = []
        for edit in edits:
            verb, done, _ = _WORDS[edit.change.step]
            try:
                self.say(_describe(edit.change, done, issue_client.apply_edit(api, edit)))
            except (GitHubRefusal, GitHubUnavailable) as error:
                errors.append(error)
                if not _concerns_one_issue(error, edit) or len(errors) == _MAX_FAILED_EDITS:
                    raise
                self.say(f"{_describe(edit.change, f'Could not {verb}')}. {error}")
        if errors:
            raise GitHubError(f"{pluralize(len(errors), 'change')} could not be made. {errors[0]}")

    def _require_api(self) -> GitHubApi:
        if not self.api:
            advice = "In a workflow, pass `${{ github.token }}` as its value"
            raise UsageError(f"GITHUB_TOKEN is not set. {advice}")
        return self.api

    def _advice(self, refusal: GitHubRefusal, permission: str) -> str:
        grant = f"`{permission}: write` under `permissions:` in the workflow, or grant that to your token."
        advice = {
            401: "GITHUB_TOKEN is wrong or has expired.",
            403: f"Add {grant}",
            404: f"Check --repo {self.repository} and any --pr. If they are right, add {grant}",
            410: f"Turn issues on in the settings of {self.repository}.",
        }
        return f"{str(refusal).rstrip('.')}. {advice.get(refusal.status, '')}".strip()


def _concerns_one_issue(error: GitHubError, edit: IssueEdit) -> bool:
    if not isinstance(error, GitHubRefusal):
        return True
    return error.status == 422 or (edit.change.filed is not None and error.status in (404, 410))


def _describe(change: IssueChange, verb: str, number: int | None = None) -> str:
    number = number or (change.filed.issue.number if change.filed else None)
    location = f" ({change.mark.path})" if change.mark.path not in ("", ".") else ""
    issue = f"#{number}" if number else "an issue"
    return f"{verb} {issue}{_WORDS[change.step][2]}: {issue_text.title(change.mark)}{location}"
