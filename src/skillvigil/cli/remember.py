from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.documents import shown
from skillvigil.records.folder import RunFolder
from skillvigil.records.lock import locked
from skillvigil.records.merge import run_folders
from skillvigil.records.state import StateFolder
from skillvigil.text import count, for_log


@click.command("remember")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.FOLDER)
@click.option("--state", type=options.NEW_FOLDER, required=True, help="The state folder.")
def command(folders: tuple[Path, ...], state: Path) -> None:
    click.echo(for_log(remember(folders, state)))


def remember(folders: tuple[Path, ...], state: Path) -> str:
    records = [RunFolder(found).read_results() for folder in folders for found in run_folders(folder)]
    records = [record for record in records if not record.run.provisional]
    with locked(state):
        memory = StateFolder(state)
        memory.learn(*records)
        memory.save()
    return f"Added {count(len(records), 'run')} to {shown(state)}"
