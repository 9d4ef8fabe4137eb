"""The Action's share of a repair: listing the failures that get one, and making one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skillvigil.action import workflow_commands
from skillvigil.action.inputs import Inputs
from skillvigil.cli import forge_options, repair
from skillvigil.common.errors import SkillvigilError, UsageError
from skillvigil.github.command import failures_to_repair
from skillvigil.planning.from_flags import plan_from
from skillvigil.planning.plan import Plan
from skillvigil.records.formats import RunRecord
from skillvigil.repair.command import repair_planned
from skillvigil.skills.checkout import open_checkout

# A patch must keep every case passing, whichever of them the run selected.
_WHOLE_SKILL = dict.fromkeys(("case", "cases_per_skill", "changed_since", "shard", "against", "http"))


def list_repairs(record: RunRecord, inputs: Inputs) -> list[dict[str, str]]:
    """Returns the entries of a job matrix. The issues are written by now, so a fault is only a warning."""
    if not inputs.create_issues:
        workflow_commands.annotate("warning", "Nothing is repaired: `repair` needs `create-issues: true`.")
        return []
    try:
        failures = failures_to_repair(
            record, os.environ["GITHUB_REPOSITORY"], inputs.scope, forge_options.say
        )
    except SkillvigilError as error:
        workflow_commands.annotate("warning", f"Nothing is repaired in this run. {error}")
        return []
    return [{"skill": failure.skill.path, "issue": str(failure.number)} for failure in failures]


def plan_repair(inputs: Inputs, flags: Mapping[str, Any]) -> Plan:
    """`skills` is one path from the repository's root, so a comma or a `*` in it is no pattern."""
    if not inputs.skills:
        raise UsageError("`command: repair` needs the input `skills`, with the path of one skill")
    folder = open_checkout(flags["path"]).root / inputs.skills
    return plan_from(flags["path"], {**flags, **_WHOLE_SKILL, "skill": (f"{folder}/",), "baseline": False})


def run_repair(plan: Plan, inputs: Inputs, out: Path) -> None:
    """A repair that finds no patch is no failure of the job: `propose` reports it on the issue."""
    words = [f"--out={out}", f"--max-calls={inputs.repair_calls}", "--", inputs.skills]
    flags = repair.command.make_context("repair", words).params
    with workflow_commands.commands_off():
        repair_planned(plan, out, False, flags, forge_options.say)
