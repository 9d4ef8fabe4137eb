from pathlib import Path
from typing import Any

import click

from skillvigil.cli import forge_options, options
from skillvigil.common.errors import Exit
from skillvigil.forge.command import forge_skill

_SHARE = click.FloatRange(0, 1)


@click.command("forge")
@click.argument("name")
@click.option("--task", type=options.FILE, required=True, help="What the skill is to do, in plain words.")
@click.option(
    "--goldens",
    type=click.Path(path_type=Path),
    metavar="DIRECTORY",
    required=True,
    help="Holds ID/input/, ID/good/ and optionally ID/bad/NAME/.",
)
@click.option(
    "--out", type=options.NEW_FOLDER, required=True, help="The folder for NAME/, NAME-test/ and forge.json."
)
@click.option(
    "--candidates",
    type=click.IntRange(1, 64),
    default=3,
    metavar="N",
    help="Candidate test skills per round. Default: 3.",
)
@click.option(
    "--min-precision",
    type=_SHARE,
    default=0.9,
    metavar="X",
    help="The least that the test skill must reach. Default: 0.9.",
)
@click.option(
    "--min-recall",
    type=_SHARE,
    default=0.9,
    metavar="X",
    help="The least that the test skill must reach. Default: 0.9.",
)
@click.option("--seed", default=0, metavar="N", help="Picks held-back goldens and seeded faults. Default: 0.")
@forge_options.shared
def command(name: str, task: Path, goldens: Path, out: Path, **flags: Any) -> Exit:
    return forge_skill(name, task, goldens, out, flags, forge_options.say)
