import os
import re
from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.errors import EnvironmentFault, SkillvigilError, UsageError
from skillvigil.records.merge import load_runs
from skillvigil.reports import wording
from skillvigil.settings import web_address
from skillvigil.text import for_log, one_line


def _repository(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", value, re.ASCII):
        raise click.BadParameter(f"{value!r} is not OWNER/NAME")
    return value


def _scope(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if len(value) > 200:
        raise click.BadParameter("it is past the limit of 200 characters")
    return one_line(value)


@click.command("publish")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@options.option(
    "--repo", metavar="OWNER/NAME", required=True, envvar="GITHUB_REPOSITORY", callback=_repository
)
@options.option("--create-issues", is_flag=True, envvar="CREATE_ISSUES", help="Without it, a dry run.")
@options.option("--pr", type=click.IntRange(1), metavar="N", help="Comment on this pull request instead.")
@options.option("--scope", default="", callback=_scope, help="Keeps apart the issues of several workflows.")
def command(folders: tuple[Path, ...], repo: str, create_issues: bool, pr: int | None, scope: str) -> None:
    from skillvigil.github import summary
    from skillvigil.github.api import PUBLIC_API, Api
    from skillvigil.github.job import read_job
    from skillvigil.github.publish import Publisher
    from skillvigil.github.pull_request import annotations
    from skillvigil.github.redaction import Redactor

    redact = Redactor(os.environ)
    record = redact.record(load_runs(folders))
    job = read_job(os.environ, repo)
    log: list[str] = []

    def show(line: str) -> None:
        click.echo(for_log(one_line(redact(line), 2000)))

    def say(line: str) -> None:
        log.append(redact(line))
        show(line)

    show(wording.headline(record))
    # Before any request, so that the summary is there whatever GitHub does.
    file = Path(name) if (name := os.environ.get("GITHUB_STEP_SUMMARY")) else None
    unwritten = None
    try:
        if file:
            summary.append_report(file, record)
    except EnvironmentFault as error:
        file, unwritten = None, error
    try:
        token = _token()
        api = Api(_api_url(PUBLIC_API), token, repo, show) if token else None
        publisher = Publisher(record, repo, scope, job, api, say)
        if pr:
            for annotation in annotations(record):
                click.echo(annotation)
            publisher.comment(pr)
        elif create_issues:
            publisher.update_issues()
        else:
            publisher.preview_issues()
    except SkillvigilError as error:
        log.insert(0, redact(f"GitHub was not brought up to date; it is safe to publish again. {error}"))
        raise (UsageError if isinstance(error, UsageError) else EnvironmentFault)(log[0]) from None
    finally:
        if file:
            summary.append_log(file, log, f"{job.server}/{repo}/issues")
    if unwritten:
        raise unwritten


def _token() -> str:
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("GITHUB_TOKEN holds a character that no token has")
    return token


def _api_url(default: str) -> str:
    try:
        return web_address(os.environ.get("GITHUB_API_URL") or default)
    except ValueError as error:
        raise UsageError(f"GITHUB_API_URL: {error}") from None
