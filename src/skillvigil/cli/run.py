import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from skillvigil.cli import options
from skillvigil.cli.planning import plan_from
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.cli.warning import warn
from skillvigil.common import signals
from skillvigil.common.errors import EnvironmentFault, Exit
from skillvigil.common.text import escape_for_log
from skillvigil.engine.run import RunOutcome, execute_plan
from skillvigil.parsing import display_path
from skillvigil.planning.plan import Plan
from skillvigil.planning.record_plan import new_run_id
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.history import attach_history
from skillvigil.records.run_folder import REPORT, RunFolder
from skillvigil.records.state_folder import StateFolder, open_state
from skillvigil.reports import REPORT_FILES, terminal, write_reports

# The flags that can change a verdict, and so belong in the line that runs a case again.
_REPEATED = ("config", "overrides", "cases_dir", "model", "judge_model", "base_url", "judge_base_url", "api")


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
@click.option("--against", metavar="REF", help="Try failures on this git revision too; old ones then exit 0.")
@options.state
@click.option(
    "--probe", type=click.Choice(["first", "only", "off"]), help="Replay passes with no model. Default: off."
)
@options.sandbox
@click.option(
    "--out", type=options.NEW_FOLDER, help="The run folder. Default: a new one in .skillvigil/runs/."
)
@click.pass_context
def command(ctx: click.Context, /, path: Path, out: Path | None, **flags: Any) -> Exit:
    if out and out == flags["state"]:
        raise click.BadParameter("it is the run folder; give a folder of its own", param_hint="--state")
    with open_state(flags["state"]) as state:
        return perform(ctx, plan_from(path, flags, state), state)


def perform(ctx: click.Context, plan: Plan, state: StateFolder | None, notes: tuple[str, ...] = ()) -> Exit:
    """The Action enters here, with the plan that it has made. `notes` go at the top of the reports."""
    settings, out = plan.project.settings, ctx.params["out"]
    if ctx.params["probe"] in ("first", "only") and not state:
        raise click.UsageError("--probe needs --state, the folder in which probes are kept")
    if settings.probe != "off" and (settings.baseline or settings.repeat > 1):
        raise click.UsageError("--baseline and --repeat measure the agent, so they need --probe off")
    if out and plan.project.checkout.start.is_relative_to(out.resolve()):
        raise click.BadParameter("it holds the skills; give a folder of its own", param_hint="--out")
    agents, run_id = set(settings.agent), new_run_id()
    progress = ConsoleProgress(len(agents) * sum(len(t.runnable) for t in plan.targets), len(agents) > 1)
    with signals.deferred(), RunFolder(out or _new_folder(run_id)).lock_and_clear(REPORT_FILES) as folder:
        finished = execute_plan(plan, folder, run_id, command_line(ctx), os.environ, progress)
        progress.close()
        run = replace(finished.record.run, notes=(*notes, *finished.record.run.notes))
        finished = replace(finished, record=replace(finished.record, run=run))
        return conclude(_remembered(finished, state) if state else finished, folder)


def _remembered(finished: RunOutcome, state: StateFolder) -> RunOutcome:
    state.add_runs(finished.record)
    try:
        state.save()
    except EnvironmentFault as error:
        warn(f"state: {error}")
    return replace(finished, record=attach_history(finished.record, state.state))


def conclude(finished: RunOutcome, folder: RunFolder) -> Exit:
    try:
        write_reports(finished.record, folder)
    except EnvironmentFault as error:
        error.exit_code = finished.exit_code or error.exit_code  # a skill that failed still shows
        raise
    finally:  # with a full disk, the terminal is the only report
        click.echo(terminal.render(finished.record))
    click.echo(f"Report: {escape_for_log(display_path(folder.path / REPORT))}")
    click.echo(f"Run folder: {escape_for_log(display_path(folder.path))}")
    if finished.internal_errors and os.environ.get("SKILLVIGIL_DEBUG"):
        click.echo(escape_for_log(finished.internal_errors[0]), err=True)
    return finished.exit_code


def _new_folder(run_id: str) -> Path:
    write_atomically(Path(".skillvigil/.gitignore"), b"*\n")
    return Path(".skillvigil/runs", run_id)


def command_line(ctx: click.Context) -> str:
    words = ["skillvigil", "run", str(ctx.params["path"])]
    for param in ctx.command.params:
        name = str(param.name)
        typed = ctx.get_parameter_source(name) == ParameterSource.COMMANDLINE
        if typed and name in (*_REPEATED, "timeout", "sandbox", "repeat") and ctx.params[name] != "":
            words += [param.opts[0], str(ctx.params[name])]
    return shlex.join(words)
