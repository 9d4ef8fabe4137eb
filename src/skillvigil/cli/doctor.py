import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from skillvigil.agents.api_keys import run_secrets
from skillvigil.cli import options
from skillvigil.common.errors import Exit, InputError, NoSkillFound, UsageError
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.doctor.machine_checks import Diagnosis, check_machine
from skillvigil.doctor.model_checks import check_models
from skillvigil.doctor.skill_checks import check_requirements
from skillvigil.masking import Masker
from skillvigil.planning.from_flags import chosen_settings, settings_for
from skillvigil.planning.project import open_project
from skillvigil.settings import Settings
from skillvigil.skills.checkout import open_checkout

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command("doctor")
@options.path
@options.config
@options.agents
@options.models
@options.sandbox
@options.repository(
    help="The repository that the token must be able to write issues to. Default: the clone's origin."
)
@options.verbose
def command(path: Path, repo: str | None, **flags: Any) -> Exit:
    from skillvigil.doctor.token_check import check_token

    checkout = open_checkout(path)
    settings = settings_for(checkout, flags)
    mask = Masker(run_secrets(settings, os.environ))
    failed = 0

    def show(diagnosis: Diagnosis) -> None:
        nonlocal failed
        failed += diagnosis.level == "FAIL"
        level = click.style(f"{diagnosis.level:4}", fg=_COLOURS[diagnosis.level], bold=True)
        click.echo(f"{level}  {diagnosis.subject:8} {escape_for_log(one_line(mask(diagnosis.finding), 600))}")
        if diagnosis.remedy:
            click.echo(f"{'':15}To mend it: {escape_for_log(one_line(mask(diagnosis.remedy), 600))}")

    for diagnosis in check_machine(checkout, settings, os.environ):
        show(diagnosis)
    check_models(settings, os.environ, mask, show)
    for diagnosis in _requirements(path, flags, settings):
        show(diagnosis)
    show(check_token(checkout, repo, os.environ))
    click.echo(
        f"\n{pluralize(failed, 'problem')} to mend." if failed else "\nNothing stands in the way of a run."
    )
    return Exit.FAILED if failed else Exit.OK


def _requirements(path: Path, flags: dict[str, Any], settings: Settings) -> Iterator[Diagnosis]:
    try:
        project = open_project(path, flags["config"], chosen=chosen_settings(flags))
        yield from check_requirements(replace(project, settings=settings), os.environ)
    except NoSkillFound:
        return  # an earlier line has said so
    except (InputError, UsageError) as error:
        yield Diagnosis("FAIL", "skills", f"no run can be planned: {error}")
