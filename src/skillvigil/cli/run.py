import os
import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from skillvigil.cli import options
from skillvigil.cli.planning import plan_from
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.documents import shown
from skillvigil.engine.recording import new_run_id
from skillvigil.engine.run import Finished, execute
from skillvigil.errors import Exit
from skillvigil.records.codec import write_atomically
from skillvigil.records.folder import RunFolder
from skillvigil.reports import terminal, write_reports
from skillvigil.text import for_log

# The flags that can change a verdict, and so belong in the line that runs a case again.
_REPEATED = ("config", "overrides", "cases_dir", "model", "judge_model", "base_url", "judge_base_url", "api")


@click.command("run")
@options.path
@options.selection
@options.agents
@options.models
@click.option(
    "--confirm", type=click.IntRange(0), metavar="N", help="More tries of a failed case. Default: 2."
)
@click.option("--max-trials", type=click.IntRange(0), metavar="N", help="Start no trial after this many.")
@click.option(
    "--max-tokens", type=click.IntRange(0), metavar="N", help="Start no trial after this many tokens."
)
@options.sandbox
@click.option(
    "--out", type=options.NEW_FOLDER, help="The run folder. Default: a new one in .skillvigil/runs/."
)
@click.pass_context
def command(ctx: click.Context, /, path: Path, out: Path | None, **flags: Any) -> Exit:
    plan = plan_from(path, flags)
    run_id = new_run_id()
    if out and plan.project.checkout.start.is_relative_to(out.resolve()):
        raise click.BadParameter("it holds the skills; give a folder of its own", param_hint="--out")
    agents = set(plan.project.settings.agent)
    progress = ConsoleProgress(len(agents) * sum(len(t.runnable) for t in plan.targets), len(agents) > 1)
    with RunFolder(out or _new_folder(run_id)).claimed() as folder:
        finished = execute(plan, folder, run_id, command_line(ctx), os.environ, progress)
        progress.close()
        return conclude(finished, folder)


def conclude(finished: Finished, folder: RunFolder) -> Exit:
    try:
        write_reports(finished.record, folder)
    finally:  # with a full disk, the terminal is the only report
        click.echo(terminal.render(finished.record))
    click.echo(f"Run folder: {for_log(shown(folder.path))}")
    if finished.own_faults and os.environ.get("SKILLVIGIL_DEBUG"):
        click.echo(for_log(finished.own_faults[0]), err=True)
    return finished.exit_code


def _new_folder(run_id: str) -> Path:
    write_atomically(Path(".skillvigil/.gitignore"), b"*\n")
    return Path(".skillvigil/runs", run_id)


def command_line(ctx: click.Context) -> str:
    words = ["skillvigil", "run", str(ctx.params["path"])]
    for param in ctx.command.params:
        name = str(param.name)
        typed = ctx.get_parameter_source(name) == ParameterSource.COMMANDLINE
        if typed and name in (*_REPEATED, "timeout", "sandbox") and ctx.params[name] != "":
            words += [param.opts[0], str(ctx.params[name])]
    return shlex.join(words)
