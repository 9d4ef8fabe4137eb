import os
from pathlib import Path
from typing import Any

import click

from skillvigil.agents.keys import other_agents_keys, own_secrets
from skillvigil.cli import forging, options
from skillvigil.cli.planning import settings_for
from skillvigil.cli.warning import warn
from skillvigil.documents import shown
from skillvigil.errors import Exit
from skillvigil.forge.build import Forge, settings_for_new_skills
from skillvigil.forge.faults import with_faults
from skillvigil.forge.goldens import read_goldens, split, twins
from skillvigil.forge.journal import open_journal
from skillvigil.forge.ledger import Ledger
from skillvigil.forge.order import Order, checked_name, read_task
from skillvigil.forge.standings import Bar
from skillvigil.forge.workshop import Workshop
from skillvigil.masking import Masker
from skillvigil.sandbox.stage import scratch_folder
from skillvigil.skills.checkout import open_checkout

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
@click.option("--out", type=options.NEW_FOLDER, required=True, help="Gets NAME/, NAME-test/ and forge.json.")
@click.option(
    "--candidates",
    type=click.IntRange(1, 64),
    default=3,
    metavar="N",
    help="Test skills a round. Default: 3.",
)
@click.option(
    "--min-precision", type=_SHARE, default=0.9, metavar="X", help="Of the test skill. Default: 0.9."
)
@click.option("--min-recall", type=_SHARE, default=0.9, metavar="X", help="Of the test skill. Default: 0.9.")
@click.option("--seed", default=0, metavar="N", help="Picks held-back goldens and seeded faults. Default: 0.")
@forging.shared
def command(name: str, task: Path, goldens: Path, out: Path, seed: int, **flags: Any) -> Exit:
    name, known = checked_name(name), read_goldens(goldens)
    bar = Bar(flags["min_precision"], flags["min_recall"])
    parts = with_faults(split(known, seed), seed)
    order = Order(name, read_task(task), parts, flags["candidates"], bar, flags["max_cycles"], seed)
    if out.resolve().is_relative_to(goldens.resolve()):
        raise click.BadParameter("it is inside the goldens; give a folder of its own", param_hint="--out")
    here = open_checkout(Path())
    settings = settings_for_new_skills(settings_for(here, flags), here.root)
    mask = Masker(own_secrets(settings, os.environ) | other_agents_keys(os.environ))
    for warning in twins(known)[:10]:
        warn(f"{warning}, so holding one back proves little")
    with open_journal(out, f"forge-{name}") as journal, scratch_folder() as scratch:
        ledger = Ledger(journal, flags["max_calls"])
        private = frozenset([goldens.resolve(), out.resolve()])
        shop = Workshop(settings, os.environ, mask, journal, ledger, scratch, private, forging.say)
        forging.begin(shop)
        result = forging.conclude(shop, Forge(shop, order, out).run(), out)
    forging.say(f"Output folder: {shown(out)}")
    return result.exit_code
