import os
from pathlib import Path
from typing import Any

import click

from skillvigil.cli import options
from skillvigil.cli.run import conclude
from skillvigil.engine.regrade import Regrader
from skillvigil.errors import Exit
from skillvigil.records.folder import RunFolder
from skillvigil.settings import find_settings, load_settings


@click.command("grade")
@click.argument("source", metavar="DIR", type=options.FOLDER)
@click.option("--out", type=options.NEW_FOLDER, required=True, help="The new run folder.")
@options.config
@options.models
def command(source: Path, out: Path, config: Path | None, **flags: Any) -> Exit:
    if source.resolve().is_relative_to(out.resolve()):
        raise click.BadParameter("it would overwrite the run that is being graded", param_hint="--out")
    settings = load_settings(config or find_settings(Path.cwd(), Path.cwd()), options.given(flags))
    target = RunFolder(out)
    regrader = Regrader(RunFolder(source), target, settings, os.environ)
    with target.claimed():
        return conclude(regrader.regrade(), target)
