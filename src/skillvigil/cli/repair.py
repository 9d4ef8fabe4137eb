from pathlib import Path
from typing import Any

import click

from skillvigil.cli import forge_options, options, tab_completion
from skillvigil.common.errors import Exit
from skillvigil.repair.command import repair_skill


@click.command("repair")
@click.argument("skill", shell_complete=tab_completion.skills)
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    required=True,
    help="The folder for repair.patch, repair.md, repair.json and forge.json.",
)
@click.option("--apply", is_flag=True, help="Apply the patch if the repair succeeds.")
@click.option(
    "--max-lines",
    type=click.IntRange(1),
    default=80,
    metavar="N",
    help="The most lines that one attempt may change. Default: 80.",
)
@options.overrides
@forge_options.shared
def command(skill: str, out: Path, apply: bool, **flags: Any) -> Exit:
    return repair_skill(skill, out, apply, flags, forge_options.say)
