import os
from pathlib import Path
from typing import Any

import click

from skillvigil.agents import with_agents
from skillvigil.cli import options
from skillvigil.cli.planning import chosen_settings
from skillvigil.engine.checkup import Diagnosis, examine
from skillvigil.errors import Exit
from skillvigil.masking import Masker
from skillvigil.sandbox.environment import own_secrets
from skillvigil.settings import find_settings, load_settings
from skillvigil.skills.checkout import open_checkout
from skillvigil.text import count, for_log, one_line

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


@click.command("doctor")
@options.path
@options.config
@options.agents
@options.models
@options.sandbox
@options.repository(help="Whose issues the token is for. Default: the clone's origin.")
def command(path: Path, config: Path | None, repo: str | None, **flags: Any) -> Exit:
    from skillvigil.github.checkup import examine_token

    checkout = open_checkout(path)
    file = config or find_settings(checkout.start, checkout.root)
    settings = with_agents(load_settings(file, chosen_settings(flags)), os.environ)
    mask = Masker(own_secrets(settings, os.environ))
    failed = 0

    def show(diagnosis: Diagnosis) -> None:
        nonlocal failed
        failed += diagnosis.level == "FAIL"
        level = click.style(f"{diagnosis.level:4}", fg=_COLOURS[diagnosis.level], bold=True)
        click.echo(f"{level}  {diagnosis.subject:8} {for_log(one_line(mask(diagnosis.finding), 600))}")
        if diagnosis.remedy:
            click.echo(f"{'':15}To mend it: {for_log(one_line(mask(diagnosis.remedy), 600))}")

    for diagnosis in examine(checkout, settings, os.environ, mask):
        show(diagnosis)
    show(examine_token(checkout, repo, os.environ))
    click.echo(
        f"\n{count(failed, 'problem')} to mend." if failed else "\nNothing stands in the way of a run."
    )
    return Exit.FAILED if failed else Exit.OK
