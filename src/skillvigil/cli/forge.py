import os
from pathlib import Path
from typing import Any

import click

from skillvigil.agents.api_keys import other_agents_keys, run_secrets
from skillvigil.cli import forge_output, options
from skillvigil.common.errors import Exit
from skillvigil.common.log import log
from skillvigil.forge.bad_outputs import add_bad_outputs
from skillvigil.forge.call_budget import CallBudget
from skillvigil.forge.goldens import duplicate_warnings, read_goldens, split_goldens
from skillvigil.forge.journal import open_journal
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.run_forge import Forge, settings_for_new_skills
from skillvigil.forge.spec import ForgeSpec, read_task, validate_name
from skillvigil.forge.tester_scoring import MinScore
from skillvigil.masking import Masker
from skillvigil.parsing import display_path
from skillvigil.planning.from_flags import settings_for
from skillvigil.sandbox.repo_snapshot import scratch_folder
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
@forge_output.shared
def command(name: str, task: Path, goldens: Path, out: Path, seed: int, **flags: Any) -> Exit:
    name, known = validate_name(name), read_goldens(goldens)
    bar = MinScore(flags["min_precision"], flags["min_recall"])
    parts = add_bad_outputs(split_goldens(known, seed), seed)
    order = ForgeSpec(name, read_task(task), parts, flags["candidates"], bar, flags["max_cycles"], seed)
    if out.resolve().is_relative_to(goldens.resolve()):
        raise click.BadParameter("it is inside the goldens; give a folder of its own", param_hint="--out")
    here = open_checkout(Path())
    settings = settings_for_new_skills(settings_for(here, flags), here.root)
    mask = Masker(run_secrets(settings, os.environ) | other_agents_keys(os.environ))
    for warning in duplicate_warnings(known)[:10]:
        log.warning(f"{warning}, so holding one back proves little")
    with open_journal(out, f"forge-{name}") as journal, scratch_folder() as scratch:
        budget = CallBudget(journal, flags["max_calls"])
        private = frozenset([goldens.resolve(), out.resolve()])
        context = ForgeContext(
            settings, os.environ, mask, journal, budget, scratch, private, forge_output.say
        )
        forge_output.begin(context)
        result = forge_output.conclude(context, Forge(context, order, out).run(), out)
    forge_output.say(f"Output folder: {display_path(out)}")
    return result.exit_code
