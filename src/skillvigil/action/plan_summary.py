"""Formats the plan and the lint and review findings for the job summary and the pull request comment."""

import os
from collections.abc import Sequence

from skillvigil.common.text import escape_for_log, pluralize
from skillvigil.planning.estimate import estimate
from skillvigil.planning.plan import Plan
from skillvigil.records.findings import Inspection
from skillvigil.reports.escaping import block, inline
from skillvigil.reports.findings import as_line, as_text, headline

_MAX_SKILLS = 200
_MAX_ERRORS = 10
_MAX_NOTES = 20
_MAX_BYTES = 100_000


def error_notes(inspections: Sequence[Inspection]) -> tuple[str, ...]:
    """Returns lint and review errors as run notes, so that the comment explains a failed check."""
    found = [
        f"{inspection.command} fails: {as_line(finding)}"
        for inspection in inspections
        for finding in inspection.findings
        if finding.rule.severity == "error"
    ]
    if len(found) > _MAX_ERRORS:
        found[_MAX_ERRORS:] = [f"And {len(found) - _MAX_ERRORS:,} more: see the job summary."]
    return tuple(found)


def render(plan: Plan, inspections: Sequence[Inspection], not_run: str | None) -> str:
    changed = " changed" if plan.selection.changed_since else ""
    lines = [f"## skillvigil plan: {pluralize(len(plan.targets), 'skill')}{changed}\n"]
    if not_run:
        lines.append(f"{inline(not_run)}\n")
    elif (expected := estimate(plan, os.environ)).tokens:
        lines.append(inline(f"If every case passes, the run takes {expected}.") + "\n")
    lines += map(_render_inspection, inspections)
    if plan.targets:
        lines.append("| skill | plan |\n|---|---|")
    for target in plan.targets[:_MAX_SKILLS]:
        intent = f"skip: {inline(target.skip, 200)}" if target.skip else pluralize(len(target.cases), "case")
        lines.append(f"| {inline(target.skill.path, 200)} | {intent} |")
    if len(plan.targets) > _MAX_SKILLS:
        lines.append(f"\nAnd {len(plan.targets) - _MAX_SKILLS:,} more.")
    return "\n".join(lines)


def render_lint(inspection: Inspection) -> str:
    """For a run that is not a pull request's."""
    return f"## skillvigil lint\n\n{_render_inspection(inspection)}"


def _render_inspection(inspection: Inspection) -> str:
    parts = [f"**{inspection.command}**: {headline(inspection)}"]
    parts += (f"- {inline(note, 3000)}" for note in inspection.notes[:_MAX_NOTES])
    if inspection.findings and inspection.command == "lint":
        errors_first = sorted(inspection.findings, key=lambda finding: finding.rule.severity)
        parts.append(block(escape_for_log("\n".join(map(as_line, errors_first))), _MAX_BYTES))
    elif inspection.findings:
        parts.append(block(as_text(inspection), _MAX_BYTES))
    return "\n\n".join(parts) + "\n"
