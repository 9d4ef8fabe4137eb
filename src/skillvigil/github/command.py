"""The `publish` command: writes the job summary, and then the issues or the pull request comment."""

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
from skillvigil.github.workflow_job import read_job
from skillvigil.records.merge import load_runs
from skillvigil.records.state_folder import add_missing_history
from skillvigil.reports import wording


def publish_runs(
    folders: Sequence[Path],
    repo: str,
    create_issues: bool,
    pr: int | None,
    scope: str,
    state: Path | None,
    echo: Callable[[str], None],
) -> None:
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
        if file:
            job_summary.append_report(file, record)
    except EnvironmentFault as error:
        file, unwritten = None, error
    try:
        token = read_token(os.environ)
        api = GitHubApi(api_url(os.environ), token, repo, show) if token else None
        publisher = Publisher(record, repo, scope, job, api, say)
        if pr:
            for annotation in annotations(record):
                echo(annotation)
            publisher.comment(pr)
        elif create_issues:
            publisher.update_issues()
        else:
            publisher.preview_issues(quote)
    except SkillvigilError as error:
        log.insert(0, redact(f"GitHub was not brought up to date; it is safe to publish again. {error}"))
        raise (UsageError if isinstance(error, UsageError) else EnvironmentFault)(log[0]) from None
    finally:
        if file:
            job_summary.append_log(file, log, f"{job.server}/{repo}/issues")
    if unwritten:
        raise unwritten
