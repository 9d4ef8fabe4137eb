import os
from pathlib import Path
from typing import Any

import click

from skillvigil.cli import options
from skillvigil.cli.progress import ConsoleProgress
from skillvigil.common.errors import Exit
from skillvigil.draft.draft_cases import draft
from skillvigil.planning.from_flags import plan_from
from skillvigil.planning.selection import Selection
from skillvigil.reports.audit_and_draft import drafts_text


@click.command("draft")
@options.path
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    required=True,
    help="The folder for each skill's evals/cases.yml. It may be PATH.",
)
@options.selection
@options.agents
@options.models
@options.budget
@options.sandbox
@options.verbose
def command(path: Path, out: Path, case: tuple[str, ...], cases_per_skill: int | None, **flags: Any) -> Exit:
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # before any token is spent
        raise click.BadParameter(f"{nearest} is not a folder that can be written to", param_hint="--out")
    plan = plan_from(path, flags)
    progress = ConsoleProgress()
    progress.planned(None, plan.project.settings.agent)
    result = draft(plan, Selection(cases=case, cases_per_skill=cases_per_skill), out, os.environ, progress)
    progress.close()
    click.echo(drafts_text(result))
    return result.exit_code
