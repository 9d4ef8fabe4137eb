"""Publishes repairs: a draft pull request for each patch, or else a comment on the skill's issue."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line, pluralize
from skillvigil.github.api import GitHubApi, GitHubError, GitHubRefusal, GitHubUnavailable
from skillvigil.github.pull_request import find_our_comment
from skillvigil.github.redaction import Redactor
from skillvigil.github.repair_attempts import Attempt, Failure, comment_tag, find_attempt
from skillvigil.github.repair_branch import BaseBranch
from skillvigil.github.repair_guard import OutdatedPatch, RefusedPatch, admit_changes
from skillvigil.github.size_limits import BODY_LIMIT, block_size, fit_to_limit
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import RunInfo
from skillvigil.records.repairs import RepairRecord, read_repair
from skillvigil.reports.escaping import break_links, inline
from skillvigil.reports.repair_text import describe_attempts, describe_repair

_ADVICE = {  # by a phrase of GitHub's message
    "not permitted to create": (
        'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General.'
    ),
    "draft pull requests are not supported": "This repository's plan has no drafts, so open it yourself.",
}


class NotProposed(GitHubError):
    """One repair was refused, and its issue says why."""


@dataclass(frozen=True)
class Proposer:
    api: GitHubApi
    run: RunInfo
    failures: Mapping[str, Failure]  # by the skill's path
    job: WorkflowJob
    redact: Redactor
    say: Callable[[str], None]

    def publish(self, files: Sequence[Path]) -> None:
        """A repair that is damaged or refused must not stop the others."""
        errors = []
        for file in files:
            try:
                self._publish_one(read_repair(file))
            except (InputError, NotProposed, GitHubUnavailable) as error:
                errors.append(error)
                self.say(str(error))
        if errors:
            raise GitHubError(f"{pluralize(len(errors), 'repair')} could not be proposed. {errors[0]}")

    @cached_property
    def _base(self) -> BaseBranch:
        return BaseBranch(self.api, self.job.default_branch or self.api.default_branch())

    def _publish_one(self, unmasked: RepairRecord) -> None:
        repair = self.redact.record(replace(unmasked, changes=()))  # a secret in those refuses the patch
        failure = self.failures.get(unmasked.path)
        if not failure:
            self.say(f"No pull request for {repair.path}: it has no open issue for a failure in this run.")
            return
        attempt, prefix = find_attempt(self.api, failure), f"No pull request for #{failure.number}"
        if attempt.pull:
            self.say(f"{prefix}: this failure has had #{attempt.pull.number}.")
        elif repair.stop != "passed":
            found = f"A model tried to repair this skill, and has no patch: {inline(repair.reason)}."
            self._comment(failure, attempt, [found, *describe_attempts(repair)])
            self.say(f"{prefix}: the repair ended with {repair.stop}: {repair.reason}.")
        elif not unmasked.changes:
            self.say(f"{prefix}: no case failed when the repair began.")
        elif self._push(failure, attempt, unmasked):
            self._open(failure, attempt, repair)

    def _push(self, failure: Failure, attempt: Attempt, repair: RepairRecord) -> bool:
        """Returns False if the next run should repair the skill again."""
        folder = failure.skill.path
        name = re.sub(r"[^\w./-]", "-", folder if folder != "." else failure.skill.name)
        try:
            files = admit_changes(folder, repair.changes, self._base, self.redact.contains_secret)
            self._base.push(attempt.branch, f"Repair {name[:200]}", files)
        except RefusedPatch as refusal:
            if isinstance(refusal, OutdatedPatch) and self._base.head.sha != self.run.commit:
                self.say(f"No pull request for #{failure.number}: {refusal}. The next run tries again.")
                return False
            raise self._give_up(failure, attempt, f"the patch is refused: {refusal}.") from None
        except GitHubRefusal as refusal:
            raise self._give_up(failure, attempt, _explain(refusal, "contents")) from None
        return True

    def _open(self, failure: Failure, attempt: Attempt, repair: RepairRecord) -> None:
        base, job = self._base.name, self.job
        run = f"[this run]({job.run_url})" if job.run_url else "a run"
        tested = f" at commit {inline(self.run.commit[:12])}" if self.run.commit else ""
        foot = (
            f"---\n\nskillvigil tested the patch in {run}{tested}. "
            "If you close this pull request, no other is opened for this failure."
        )
        fields = {
            "title": f"[auto-qa] Repair {break_links(one_line(failure.skill.name, 100))}",
            "body": _join(f"Fixes #{failure.number}.", describe_repair(repair), foot),
            "base": base,
            "draft": True,
        }
        try:
            pull = self.api.create_pull(attempt.branch, fields)
        except GitHubRefusal as refusal:
            if not (raced := self.api.pull_from(attempt.branch)):
                url = f"{job.server}/{job.repository}/compare/{quote(base)}...{attempt.branch}?expand=1"
                link = f"The patch is on a branch: [open its pull request]({url})."
                cause = f"{_explain(refusal, 'pull-requests')} The branch is {attempt.branch}."
                raise self._give_up(failure, attempt, cause, [link, *describe_repair(repair)]) from None
            pull = raced
        self.say(f"Opened #{pull.number}: a draft pull request for #{failure.number} ({failure.skill.path})")
        if attempt.comment:
            text = f"{comment_tag(attempt.branch)}\nThe repair is now in #{pull.number}."
            self.api.edit_comment(attempt.comment, text)

    def _give_up(
        self, failure: Failure, attempt: Attempt, cause: str, more: Sequence[str] = ()
    ) -> NotProposed:
        cause = self.redact(cause)
        try:
            found = f"A model repaired this skill, but there is no pull request: {inline(cause, 1000)}"
            self._comment(failure, attempt, [found, *more])
        except NotProposed as error:
            self.say(str(error))
        return NotProposed(f"No pull request for #{failure.number}: {cause}")

    def _comment(self, failure: Failure, attempt: Attempt, blocks: Iterable[str]) -> None:
        """The comment keeps later runs from paying for the same repair."""
        tag = comment_tag(attempt.branch)
        link = f"[The run]({self.job.run_url}) has the details. " if self.job.run_url else ""
        text = _join(tag, blocks, f"{link}To have the next run try again, delete this comment.")
        try:
            if not attempt.comment:
                find = partial(find_our_comment, self.api, failure.number, tag)
                self.api.create_comment(failure.number, text, find)
            elif attempt.comment.body != text:
                self.api.edit_comment(attempt.comment, text)
        except GitHubRefusal as refusal:
            raise NotProposed(
                f"Could not comment on #{failure.number}: {_explain(refusal, 'issues')}"
            ) from None


def _join(head: str, blocks: Iterable[str], foot: str) -> str:
    return f"{head}\n\n{fit_to_limit(blocks, BODY_LIMIT - block_size(head) - block_size(foot))}\n{foot}"


def _explain(refusal: GitHubRefusal, permission: str) -> str:
    known = (advice for phrase, advice in _ADVICE.items() if phrase in str(refusal).lower())
    grant = f"Add `{permission}: write` under `permissions:` in the workflow, or grant that to your token."
    return f"{str(refusal).rstrip('.')}. {next(known, grant if refusal.status in (403, 404) else '')}".strip()
