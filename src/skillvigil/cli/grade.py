import os
from pathlib import Path
from typing import Any

import click

from skillvigil.api import finish_run
from skillvigil.cli import options
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.cli.run import print_location
from skillvigil.common import signals
from skillvigil.common.errors import Exit
from skillvigil.common.log import log
from skillvigil.planning.from_flags import given
from skillvigil.records.run_folder import PLAN, RunFolder
from skillvigil.regrade.benchmark_reader import MANIFEST
from skillvigil.regrade.grade_benchmark import BenchmarkImporter
from skillvigil.regrade.regrader import Regrader
from skillvigil.reports import REPORT_FILES
from skillvigil.settings import find_settings, load_settings


@click.command("grade")
@click.argument("source", metavar="DIR", type=options.FOLDER)
@click.option("--out", type=options.NEW_FOLDER, required=True, help="The new run folder.")
@click.option(
    "--cases",
    "cases_dir",
    type=options.FOLDER,
    help="The cases, if the original install benchmark wrote DIR.",
)
@options.config
@options.models
@options.verbose
def command(source: Path, out: Path, cases_dir: Path | None, config: Path | None, **flags: Any) -> Exit:
    if source.resolve().is_relative_to(out.resolve()):
        raise click.BadParameter("it would overwrite the run that is being graded", param_hint="--out")
    settings = load_settings(config or find_settings(Path.cwd(), Path.cwd()), given(flags))
    target = RunFolder(out)
    regrader: Regrader | BenchmarkImporter
    if (source / PLAN).exists() or not (source / MANIFEST).exists():
        regrader = Regrader(RunFolder(source), target, settings, os.environ)
        if cases_dir:
            log.warning("--cases is not used, since this run holds its own cases.")
    elif cases_dir:
        regrader = BenchmarkImporter(source, cases_dir, target, settings, os.environ)
    else:
        raise click.UsageError(
            "this folder is from the original install benchmark; give its cases with --cases"
        )
    with signals.deferred(), target.lock_and_clear(REPORT_FILES):
        return print_location(finish_run(regrader.regrade(), target, ConsoleProgress()))
