from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.common.text import one_line


def _scope(ctx: click.Context, param: click.Parameter, value: str) -> str:
    if len(value) > 200:
        raise click.BadParameter("it is past the limit of 200 characters")
    return one_line(value)


@click.command("publish")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@options.repository(required=True, help="The repository to write to.")
@options.option(
    "--create-issues",
    is_flag=True,
    envvar="CREATE_ISSUES",
    help="Write the issues. Without it, --pr or --repairs, this is a dry run.",
)
@options.option("--pr", type=click.IntRange(1), metavar="N", help="Comment on this pull request instead.")
@options.option(
    "--scope", default="", callback=_scope, help="A name that separates the issues of several workflows."
)
@options.option("--state", type=options.NEW_FOLDER, help="A state folder, for the history of lost shards.")
@options.option(
    "--repairs",
    type=options.FOLDER,
    help="Open draft pull requests from this output folder of `repair`, or folder of them.",
)
@options.verbose
def command(
    folders: tuple[Path, ...],
    repo: str,
    create_issues: bool,
    pr: int | None,
    scope: str,
    state: Path | None,
    repairs: Path | None,
) -> None:
    from skillvigil.github.command import publish_runs  # PyGithub is slow to import

    publish_runs(folders, repo, create_issues, pr, scope, state, repairs, click.echo)
