from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.common.text import escape_for_log, pluralize
from skillvigil.parsing import display_path
from skillvigil.records.lock import lock_folder
from skillvigil.records.merge import run_folders
from skillvigil.records.run_folder import RunFolder
from skillvigil.records.state_folder import StateFolder


@click.command("remember")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@click.option("--state", type=options.NEW_FOLDER, required=True, help="The state folder.")
def command(folders: tuple[Path, ...], state: Path) -> None:
    click.echo(escape_for_log(remember(folders, state)))


def remember(folders: tuple[Path, ...], state: Path) -> str:
    records = [RunFolder(found).read_results() for folder in folders for found in run_folders(folder)]
    records = [record for record in records if not record.run.provisional]
    with lock_folder(state):
        memory = StateFolder(state)
        memory.add_runs(*records)
        memory.save()
    return f"Added {pluralize(len(records), 'run')} to {display_path(state)}"
