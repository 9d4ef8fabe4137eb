"""The `forge` command: reads its inputs, runs the phases and writes `forge.json`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillvigil.agents.api_keys import other_agents_keys, run_secrets
from skillvigil.common.errors import Exit, UsageError
from skillvigil.common.log import log
from skillvigil.forge import output
from skillvigil.forge.bad_outputs import add_bad_outputs
from skillvigil.forge.call_budget import CallBudget
from skillvigil.forge.goldens import duplicate_warnings, read_goldens, split_goldens
from skillvigil.forge.journal import open_journal
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.result import RESULT_FILE, ForgeResult
from skillvigil.forge.run_forge import Forge, settings_for_new_skills
from skillvigil.forge.spec import ForgeSpec, read_task, validate_name
from skillvigil.forge.tester_scoring import MinScore
from skillvigil.masking import Masker
from skillvigil.parsing import display_path
from skillvigil.planning.from_flags import settings_for
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import encode
from skillvigil.sandbox.repo_snapshot import scratch_folder
from skillvigil.skills.checkout import open_checkout


def forge_skill(
    name: str, task: Path, goldens: Path, out: Path, flags: Mapping[str, Any], say: Callable[[str], None]
) -> Exit:
    name, known, seed = validate_name(name), read_goldens(goldens), flags["seed"]
    bar = MinScore(flags["min_precision"], flags["min_recall"])
    parts = add_bad_outputs(split_goldens(known, seed), seed)
    spec = ForgeSpec(name, read_task(task), parts, flags["candidates"], bar, flags["max_cycles"], seed)
    if out.resolve().is_relative_to(goldens.resolve()):
        raise UsageError("Invalid value for --out: it is inside the goldens; give a folder of its own")
    here = open_checkout(Path())
    settings = settings_for_new_skills(settings_for(here, flags), here.root)
    mask = Masker(run_secrets(settings, os.environ) | other_agents_keys(os.environ))
    for warning in duplicate_warnings(known)[:10]:
        log.warning(f"{warning}, so holding one back proves little")
    with open_journal(out, f"forge-{name}") as journal, scratch_folder() as scratch:
        budget = CallBudget(journal, flags["max_calls"])
        private = frozenset([goldens.resolve(), out.resolve()])
        context = ForgeContext(settings, os.environ, mask, journal, budget, scratch, private, say)
        warn_if_unsandboxed(context)
        result = write_result(context, Forge(context, spec, out).run(), out)
    say(f"Output folder: {display_path(out)}")
    return result.exit_code


def warn_if_unsandboxed(context: ForgeContext) -> None:
    if context.sandbox_warning:
        log.warning(f"{context.sandbox_warning} That holds for the code that the model writes.")


def write_result(context: ForgeContext, result: ForgeResult, out: Path) -> ForgeResult:
    notes = tuple(filter(None, [*result.notes, context.sandbox_warning]))
    result = replace(result, spent=context.budget.phases, notes=notes)
    write_atomically(out / RESULT_FILE, encode(result))
    context.say(f"\n{output.summary(result)}")
    return result
