import sys
from pathlib import Path

import click

from skillvigil.api import load_results
from skillvigil.cli import options
from skillvigil.reports import REPORTS


@click.command("report")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(REPORTS)),
    default="markdown",
    show_default=True,
    help="What to print.",
)
def command(folders: tuple[Path, ...], kind: str) -> None:
    _, render = REPORTS[kind]
    sys.stdout.buffer.writelines(render(load_results(*folders)))
    sys.stdout.flush()
