"""The `repair` command: finds the skill, runs the repair loop and writes the patch."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from skillvigil.common.errors import Exit, UsageError
from skillvigil.forge.call_budget import CallBudget
from skillvigil.forge.command import warn_if_unsandboxed, write_result
from skillvigil.forge.folder_contents import Files, changes_between, digest, read_files, write_files
from skillvigil.forge.journal import open_journal
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.result import RESULT_FILE, ForgeResult
from skillvigil.masking import Masker
from skillvigil.parsing import display_path
from skillvigil.planning.from_flags import plan_from
from skillvigil.planning.plan import Plan
from skillvigil.planning.secrets import build_masker
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import encode
from skillvigil.records.repairs import REPAIR_FILE, FileChange, RepairRecord
from skillvigil.repair.patches import make_patch
from skillvigil.repair.repair_loop import Repair
from skillvigil.repair.repair_target import RepairTarget
from skillvigil.reports.escaping import block
from skillvigil.reports.repair_text import describe_repair
from skillvigil.sandbox.repo_snapshot import scratch_folder
from skillvigil.settings import find_settings
from skillvigil.skills.checkout import open_checkout

PATCH, TEXT = "repair.patch", "repair.md"


def repair_skill(
    skill: str, out: Path, apply: bool, flags: Mapping[str, Any], say: Callable[[str], None]
) -> Exit:
    return repair_planned(_plan_for(skill, flags), out, apply, flags, say)


def repair_planned(
    plan: Plan, out: Path, apply: bool, flags: Mapping[str, Any], say: Callable[[str], None]
) -> Exit:
    if len(plan.targets) != 1:
        found = ", ".join(target.skill.path for target in plan.targets[:5]) or "no skill with cases"
        raise UsageError(f"repair takes one skill, and {plan.selection.skills[0]} matches {found}")
    # Only --max-calls limits a repair, and only a trial can show that a patch works.
    plan = plan.with_settings(max_trials=None, max_tokens=None, max_cost=None, probe="off")
    folder = plan.targets[0].skill.folder
    if folder == out.resolve():
        raise UsageError("Invalid value for --out: it is the skill's folder; give a folder of its own")
    with open_journal(out, "repair") as journal, scratch_folder() as scratch:
        target = RepairTarget(plan, out, scratch, os.environ)
        identity = f"{folder} {digest(target.original)} {target.tests_sha256} {plan.project.settings.agent}"
        if journal.load("identity", str) == identity:
            say(f"Going on from the last finished step; remove {display_path(journal.folder)} to start anew")
        else:
            journal.clear()
            journal.save("identity", str, identity)
        for name in (PATCH, TEXT, RESULT_FILE, REPAIR_FILE):
            (out / name).unlink(missing_ok=True)
        mask, budget = build_masker(plan, os.environ), CallBudget(journal, flags["max_calls"])
        private = frozenset([out.resolve(), plan.project.checkout.root])
        context = ForgeContext(
            plan.project.settings, os.environ, mask, journal, budget, scratch, private, say
        )
        warn_if_unsandboxed(context)
        repair = Repair(context, target, flags["max_cycles"], flags["max_lines"])
        result = write_result(context, repair.run(), out)
        patch = make_patch(target.original, repair.files, _patch_prefix(plan))
        record = _to_record(result, target, repair.files, mask)
        write_atomically(out / REPAIR_FILE, encode(record))
        if record.changes:
            text = "\n\n".join([*describe_repair(record), block(mask(patch), 20_000, "diff")])
            write_atomically(out / TEXT, f"{text}\n".encode())
            write_atomically(out / PATCH, patch.encode())
            if apply:
                _apply(folder, target.original, repair.files, out)
            say(f"Patch: {display_path(out / PATCH)} ({'applied' if apply else '--apply applies it'})")
    return result.exit_code


def _plan_for(skill: str, flags: Mapping[str, Any]) -> Plan:
    """SKILL is a folder, or a name or path as for `--skill`."""
    path, here = Path(), Path.cwd()
    if "/" in skill or skill == "." or os.path.isfile(f"{skill}/SKILL.md"):  # noqa: PTH113 - never raises
        checkout = open_checkout(Path(skill))
        has_settings = checkout.start.is_relative_to(here) and find_settings(here, here)
        # Plan from the top folder, so that the siblings and settings match the run that failed.
        path = here if has_settings else checkout.root
        skill = f"{checkout.start}/"
    return plan_from(path, {**flags, "skill": (skill,)})


def _to_record(result: ForgeResult, target: RepairTarget, files: Files, mask: Masker) -> RepairRecord:
    changes = []
    for path, new in changes_between(target.original, files).items() if result.stop == "passed" else ():
        old = target.original.get(path)
        before = mask(old.text or "") if old else None  # the patch may remove a secret
        changes.append(FileChange(path, before, new.text if new else None, bool(new and new.executable)))
    return RepairRecord(
        skill=result.skill,
        path=target.planned.skill.path,
        stop=result.stop,
        reason=result.reason,
        cases=result.cases,
        changes=tuple(changes),
        explanation=result.explanation,
        notes=result.notes,
        rejected=tuple(f"Cycle {c.number}: {c.rejected}" for c in result.history if c.rejected),
    )


def _patch_prefix(plan: Plan) -> str:
    """Returns the skill's folder, relative to where `git apply` or `patch -p1` will run."""
    folder, checkout = plan.targets[0].skill.folder, plan.project.checkout
    top = Path.cwd() if not checkout.in_git and folder.is_relative_to(Path.cwd()) else checkout.root
    return folder.relative_to(top).as_posix()


def _apply(folder: Path, before: Files, after: Files, out: Path) -> None:
    changes, now = changes_between(before, after), read_files(folder)
    if edited := [path for path in changes if now.get(path) != before.get(path)]:
        cause = "was edited during the repair, so nothing is applied"
        raise UsageError(
            f"{display_path(folder / edited[0])} {cause}; the patch is {display_path(out / PATCH)}"
        )
    write_files(folder, changes)
