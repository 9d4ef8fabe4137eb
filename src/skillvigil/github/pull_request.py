"""Creates or updates the pull request's report comment, and formats annotations for its files."""

import re
from collections.abc import Iterator
from functools import partial

from skillvigil.common.text import one_line
from skillvigil.github.api import ACTIONS_BOT, GitHubApi
from skillvigil.github.issue_markers import digest
from skillvigil.github.issue_models import Comment
from skillvigil.github.issue_policy import milliseconds, precedes
from skillvigil.github.size_limits import BODY_LIMIT, block_size, fit_to_limit
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import RunRecord
from skillvigil.reports import markdown
from skillvigil.reports.escaping import inline, workflow_command

MAX_ANNOTATIONS = 10  # GitHub's limit per level and step


def upsert_comment(api: GitHubApi, number: int, record: RunRecord, scope: str, job: WorkflowJob) -> str:
    """Returns a sentence that says what was done."""
    tag = f"<!-- skillvigil-report:{digest(scope)} "
    started = record.run.start_time
    time = milliseconds(started) if started else 0
    marker = f"{tag}{record.run.workflow_run} {time} -->"
    link = f"[The run]({job.run_url}) has the full report. " if job.run_url else ""
    foot = f"{link}Each run updates this comment{f' (scope {inline(scope)})' if scope else ''}."
    room = BODY_LIMIT - block_size(marker) - block_size(foot)
    text = f"{marker}\n\n{fit_to_limit(markdown.parts(record), room)}\n{foot}"
    find = partial(find_our_comment, api, number, tag)
    comment = find()
    if not comment and not record.skills:
        return f"No skill was tested, so #{number} gets no comment."
    if not comment:
        api.create_comment(number, text, find)
        return f"Commented on #{number}."
    last = re.match(r"(\d{1,20}) (\d{1,20})", (comment.body or "").removeprefix(tag))
    if last and precedes(record.run, int(last[1]), int(last[2])):
        return f"The comment on #{number} is from a later run, and stays."
    if comment.body != text:
        api.edit_comment(comment, text)
    return f"The comment on #{number} is up to date."


def annotations(record: RunRecord) -> Iterator[str]:
    for level, statuses in (("error", ("fail",)), ("warning", ("error", "flaky"))):
        skills = [skill for skill in record.skills if skill.status in statuses and skill.file]
        for skill in sorted(skills, key=lambda skill: not skill.broken)[:MAX_ANNOTATIONS]:
            cases = [case for case in skill.cases if case.status == skill.status]
            lines = (one_line(f"{case.id}: {case.reason}", 400) for case in cases[:5])
            state = {"fail": f"fails: {skill.symptom}", "error": "could not be tested", "flaky": "is flaky"}
            title = f"{one_line(skill.name, 100)} {state[skill.status]}"
            if preexisting := all(case.preexisting for case in cases):
                title += ", as it did before this change"
            severity = "warning" if preexisting else level
            yield workflow_command(severity, "\n".join(lines), file=skill.file, line="1", title=title)


def find_our_comment(api: GitHubApi, number: int, tag: str) -> Comment | None:
    for comment in api.comments(number):
        # An app's token cannot look up its own login, but no person can post as a bot.
        is_tagged, is_bot = (comment.body or "").startswith(tag), comment.author.endswith("[bot]")
        if is_tagged and (comment.author == api.login or (api.login == ACTIONS_BOT and is_bot)):
            return comment
    return None
