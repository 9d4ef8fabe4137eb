from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.common.text import escape_for_log, pluralize
from skillvigil.parsing import display_path
from skillvigil.records.state_folder import remember_runs


@click.command("remember")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@click.option("--state", type=options.NEW_FOLDER, required=True, help="The state folder.")
def command(folders: tuple[Path, ...], state: Path) -> None:
    added = pluralize(remember_runs(folders, state), "run")
    click.echo(escape_for_log(f"Added {added} to {display_path(state)}"))
