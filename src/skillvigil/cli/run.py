import os
from typing import Any

import click

from skillvigil.api import RunResults, run_skills
from skillvigil.cli import options
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.common.errors import Exit
from skillvigil.common.text import escape_for_log
from skillvigil.parsing import display_path
from skillvigil.records.run_folder import REPORT


@click.command("run")
@options.path
@options.selection
@options.agents
@options.models
@options.confirm
@options.budget
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="N", help="Trials of every case. Default: 1.")
@click.option(
    "--baseline", is_flag=True, default=None, help="Also run each case without the skill, and compare."
)
@click.option(
    "--against",
    metavar="REF",
    help="Also try failed cases at this git revision. Old failures then give exit code 0.",
)
@options.state
@click.option(
    "--probe",
    type=click.Choice(["first", "only", "off"]),
    help="Replay earlier passes without a model. Default: off.",
)
@options.http
@options.sandbox
@click.option(
    "--out", type=options.NEW_FOLDER, help="The run folder. Default: a new one in .skillvigil/runs/."
)
@options.verbose
@click.pass_context
def command(ctx: click.Context, /, **_: Any) -> Exit:
    return print_location(run_skills(**options.from_command_line(ctx), progress=ConsoleProgress()))


def print_location(results: RunResults) -> Exit:
    click.echo(f"Report: {escape_for_log(display_path(results.folder / REPORT))}")
    click.echo(f"Run folder: {escape_for_log(display_path(results.folder))}")
    if results.internal_errors and os.environ.get("SKILLVIGIL_DEBUG"):
        click.echo(escape_for_log(results.internal_errors[0]), err=True)
    return results.exit_code
