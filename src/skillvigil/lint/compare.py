"""`lint --against`: an error that an earlier revision has too was not brought by the change."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from skillvigil.common.errors import NoSkillFound, SkillvigilError, UsageError
from skillvigil.parsing import display_path
from skillvigil.records.findings import Finding, Inspection, SkillFindings, sort_findings
from skillvigil.sandbox.file_trees import copy_tree
from skillvigil.sandbox.repo_snapshot import is_venv_or_run_folder, scratch_folder
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.revert import revert_copy

# Takes PATH in the copy, and the names and paths of the skills that have errors now.
Inspect = Callable[[Path, Collection[str]], Inspection]


def excuse_old_errors(inspection: Inspection, checkout: Checkout, ref: str, inspect: Inspect) -> Inspection:
    """Turns those errors into warnings. If the revision cannot be inspected, every error counts."""
    if not (commit := checkout.in_git and checkout.resolve(ref)):
        raise UsageError(f"--against: git does not know {ref!r}; in a shallow clone, fetch it first")
    if not (failed := [skill for skill in inspection.skills if skill.has_errors]):
        return inspection
    try:
        with scratch_folder() as scratch:
            copy = _copy_revision(checkout, commit, scratch)
            names = {name for skill in failed for name in (skill.name, skill.path)}
            before = inspect(copy / checkout.start.relative_to(checkout.root), names)
    except NoSkillFound:
        return inspection
    except (SkillvigilError, OSError) as error:
        return replace(inspection, notes=(*inspection.notes, f"--against: every error counts, since {error}"))
    old = {key for skill in before.skills for finding in skill.findings for key in _keys(skill, finding)}
    return replace(inspection, skills=tuple(_excuse(skill, old) for skill in inspection.skills))


def _copy_revision(checkout: Checkout, commit: str, scratch: Path) -> Path:
    def is_left_out(entry: os.DirEntry[str]) -> bool:
        return entry.name in (".git", ".skillvigil") or is_venv_or_run_folder(entry)

    copy = scratch / checkout.root.name  # a skill at the root is named after its folder
    # Hard links are safe: nothing writes to this copy, and reverting a file replaces it.
    copy_tree(checkout.root, copy, leave_out=is_left_out, relink_within=checkout.root, share_files=True)
    revert_copy(checkout, commit, copy)
    (copy / ".git").mkdir()  # marks the root
    return copy


def _keys(skill: SkillFindings, finding: Finding) -> Iterator[tuple[str, ...]]:
    """An error stays the same if its line moves, its advice changes, or its skill is moved or renamed."""
    complaint = re.sub(r"\bline \d+", "", finding.complaint.replace(f"{display_path(skill.folder)}/", ""))
    error = (os.path.relpath(finding.file, skill.folder), finding.rule.id, complaint, finding.evidence)
    if finding.rule.severity == "error":
        yield from (("name", skill.name, *error), ("path", skill.path, *error))


def _excuse(skill: SkillFindings, old: set[tuple[str, ...]]) -> SkillFindings:
    findings = (
        f if old.isdisjoint(_keys(skill, f)) else replace(f, reason=f"not new: {f.reason}").as_warning()
        for f in skill.findings
    )
    return replace(skill, findings=sort_findings(findings))
