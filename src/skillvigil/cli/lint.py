from pathlib import Path

import click

from skillvigil.cli import findings_output, options
from skillvigil.lint.linter import lint
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection


@click.command("lint")
@findings_output.flags
@options.config
def command(
    path: Path, form: str, skills: tuple[str, ...], changed_since: str | None, config: Path | None
) -> int:
    selection = Selection(skills, changed_since=changed_since)
    return findings_output.print_findings(lint(open_project(path, config), selection), form)
