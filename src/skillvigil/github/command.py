"""The `publish` command: writes the job summary, then the issues, the comment or pull requests."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault, SkillvigilError, UsageError
from skillvigil.common.text import escape_for_log, one_line
from skillvigil.github import job_summary
from skillvigil.github.api import GitHubApi, api_url, read_token
from skillvigil.github.publish import Publisher
from skillvigil.github.pull_request import annotations
from skillvigil.github.redaction import Redactor
from skillvigil.github.repair_attempts import Failure
from skillvigil.github.workflow_job import read_job
from skillvigil.records.formats import RunRecord
from skillvigil.records.merge import load_runs
from skillvigil.records.repairs import find_repairs
from skillvigil.records.state_folder import add_missing_history
from skillvigil.reports import wording


def publish_runs(
    folders: Sequence[Path],
    repo: str,
    create_issues: bool,
    pr: int | None,
    scope: str,
    state: Path | None,
    repairs: Path | None,
    echo: Callable[[str], None],
) -> None:
    if pr and repairs:
        raise UsageError("--repairs does not go with --pr: only failures on the default branch are repaired")
    redact = Redactor(os.environ)
    record = load_runs(folders)
    record = redact.record(add_missing_history(record, state) if state else record)
    job = read_job(os.environ, repo)
    log: list[str] = []

    def show(line: str) -> None:
        echo(escape_for_log(one_line(redact(line), 2000)))

    def say(line: str) -> None:
        log.append(redact(line))
        show(line)

    def quote(text: str) -> None:
        echo("\n".join(f"  | {line}".rstrip() for line in escape_for_log(redact(text)).splitlines()))

    show(wording.headline(record))
    # Before any request, so that the summary is there whatever GitHub does.
    file = Path(name) if (name := os.environ.get("GITHUB_STEP_SUMMARY")) else None
    unwritten = None
    try:
        if file and (create_issues or not repairs):
            job_summary.append_report(file, record)
    except EnvironmentFault as error:
        file, unwritten = None, error
    try:
        publisher = Publisher(record, repo, scope, job, _connect(repo, show), say)
        if pr:
            for annotation in annotations(record):
                echo(annotation)
            publisher.comment(pr)
        elif create_issues:
            publisher.update_issues()
        elif not repairs:
            publisher.preview_issues(quote)
        if repairs:  # last, so that a refusal costs no issue
            publisher.propose(find_repairs(repairs), redact)
    except SkillvigilError as error:
        log.insert(0, redact(f"GitHub was not brought up to date; it is safe to publish again. {error}"))
        raise (UsageError if isinstance(error, UsageError) else EnvironmentFault)(log[0]) from None
    finally:
        if file:
            job_summary.append_log(file, log, f"{job.server}/{repo}/issues")
    if unwritten:
        raise unwritten


def failures_to_repair(record: RunRecord, repo: str, scope: str, say: Callable[[str], None]) -> list[Failure]:
    """The failures of a published run that have had no repair yet."""
    if not any(skill.broken for skill in record.skills):
        return []
    job = read_job(os.environ, repo)
    return Publisher(record, repo, scope, job, _connect(repo, say), say).failures_to_repair()


def _connect(repo: str, say: Callable[[str], None]) -> GitHubApi | None:
    token = read_token(os.environ)
    return GitHubApi(api_url(os.environ), token, repo, say) if token else None
