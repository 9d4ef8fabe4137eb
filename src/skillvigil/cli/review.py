from pathlib import Path

import click

from skillvigil.cli import findings_output, options
from skillvigil.common.log import log
from skillvigil.planning.selection import Selection
from skillvigil.review.reviewer import review


@click.command("review")
@findings_output.flags
@click.option("--config", type=options.FILE, help="Settings that you trust. Without it, none are read.")
def command(
    path: Path, form: str, skill: tuple[str, ...], changed_since: str | None, config: Path | None
) -> int:
    inspection = review(path, Selection(skill, changed_since=changed_since), config)
    for note in inspection.notes:
        log.warning(note)
    return findings_output.print_findings(inspection, form)
