"""Which failures get a repair. Each gets one, which leaves a pull request or a comment on its issue."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from skillvigil.github.api import GitHubApi
from skillvigil.github.git_models import Pull
from skillvigil.github.issue_changes import only_open
from skillvigil.github.issue_matching import FiledIssue, match_issues
from skillvigil.github.issue_models import Comment, Issue
from skillvigil.github.issue_policy import pair_of, proves_broken
from skillvigil.github.pull_request import find_our_comment
from skillvigil.records.formats import RunRecord, SkillRecord

MAX_REPAIRS = 10  # in one run


@dataclass(frozen=True, slots=True)
class Failure:
    """It lasts from the opening of a skill's issue until the skill recovers."""

    skill: SkillRecord
    filed: FiledIssue

    @property
    def number(self) -> int:
        return self.filed.issue.number

    @property
    def branch(self) -> str:
        recovered = self.filed.mark.recovered_at
        since = f"-{recovered.astimezone(UTC):%Y%m%d-%H%M%S}" if recovered else ""
        return f"skillvigil/repair-{self.number}{since}"


@dataclass(frozen=True, slots=True)
class Attempt:
    """What GitHub shows of a failure's repair."""

    branch: str
    pull: Pull | None  # open, closed or merged
    comment: Comment | None  # says why there is no pull request


def open_failures(record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime) -> Iterator[Failure]:
    """Only a skill's own issue counts. The cause of an outage or a shared failure is outside its folder."""
    matches = match_issues(record, issues, scope, now)
    for skill in record.skills:
        failing = {pair_of(case) for case in skill.cases if proves_broken(case) and not case.pending}
        for filed in only_open(matches.by_path.get(skill.path, ()))[:1]:
            mark, started = filed.mark, record.run.start_time
            is_over = started and mark.recovered_at and started <= mark.recovered_at
            if mark.kind == "skill" and failing.intersection(mark.pairs or failing) and not is_over:
                yield Failure(skill, filed)


def find_attempt(api: GitHubApi, failure: Failure) -> Attempt:
    branch, reopened = failure.branch, failure.filed.mark.reopened_at
    # A merge closes the issue before any run has seen the recovery, so a later reopening is a new failure.
    while (pull := api.pull_from(branch)) and pull.merged_at and reopened and pull.merged_at < reopened:
        branch = f"{failure.branch}-after-{pull.number}"
    return Attempt(branch, pull, None if pull else find_our_comment(api, failure.number, comment_tag(branch)))


def comment_tag(branch: str) -> str:
    return f"<!-- {branch} -->"
