from pathlib import Path
from typing import Any

import click

from skillvigil.api import lint_skills
from skillvigil.cli import findings_output, options


@click.command("lint")
@findings_output.flags
@options.config
@options.option("--run-scripts", is_flag=True, help="Also start the scripts, in a sandbox with no network.")
@options.option(
    "--sandbox",
    type=click.Choice(["auto", "bwrap", "none"]),
    help="With --run-scripts, `none` starts them with no sandbox. Default: bwrap, or refuse.",
)
@options.option("--against", metavar="REF", help="Errors that this git revision has too are only warnings.")
@options.verbose
def command(path: Path, form: str, **flags: Any) -> int:
    return findings_output.print_findings(lint_skills(path, **flags).inspection, form)
