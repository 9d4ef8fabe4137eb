from pathlib import Path

import click

from skillvigil.cli import inspecting, options
from skillvigil.engine.inspecting.review import review
from skillvigil.engine.planning.selection import Selection


@click.command("review")
@inspecting.flags
@click.option("--config", type=options.FILE, help="Settings that you trust. Without it, none are read.")
def command(
    path: Path, form: str, skills: tuple[str, ...], changed_since: str | None, config: Path | None
) -> int:
    return inspecting.finish(review(path, Selection(skills, changed_since=changed_since), config), form)
