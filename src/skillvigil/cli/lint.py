from pathlib import Path

import click

from skillvigil.cli import inspecting, options
from skillvigil.engine.inspecting.lint import lint
from skillvigil.engine.planning.project import open_project
from skillvigil.engine.planning.selection import Selection


@click.command("lint")
@inspecting.flags
@options.config
def command(
    path: Path, form: str, skills: tuple[str, ...], changed_since: str | None, config: Path | None
) -> int:
    selection = Selection(skills, changed_since=changed_since)
    return inspecting.finish(lint(open_project(path, config), selection), form)
