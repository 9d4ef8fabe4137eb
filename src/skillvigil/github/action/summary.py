"""What was found without running a skill, for the job summary and the comment."""

from collections.abc import Iterator, Sequence

from skillvigil.engine.planning.plan import Plan
from skillvigil.findings import Inspection
from skillvigil.reports.escaping import block, inline
from skillvigil.reports.findings import as_line, as_text, headline
from skillvigil.text import count

_MOST_SKILLS = 200
_MOST_ERRORS = 10
_MOST_BYTES = 100_000


def render(plan: Plan, inspections: Sequence[Inspection], not_run: str | None) -> str:
    return "\n".join(_lines(plan, inspections, not_run))


def errors(inspections: Sequence[Inspection]) -> tuple[str, ...]:
    """As notes of the run, so that a comment does not show all green beside a red check."""
    found = [
        f"{inspection.command} fails: {as_line(finding)}"
        for inspection in inspections
        for finding in inspection.findings
        if finding.rule.severity == "error"
    ]
    more = len(found) - _MOST_ERRORS
    return (*found[:_MOST_ERRORS], *[f"And {more:,} more: see the job summary."] * (more > 0))


def _lines(plan: Plan, inspections: Sequence[Inspection], not_run: str | None) -> Iterator[str]:
    skills = count(len(plan.targets), "skill") + " changed" * bool(plan.selection.changed_since)
    yield f"## skillvigil plan: {skills}\n"
    if not_run:
        yield f"{inline(not_run)}\n"
    for inspection in inspections:
        yield f"**{inspection.command}**: {headline(inspection)}\n"
        if inspection.findings:
            yield f"{block(as_text(inspection), _MOST_BYTES)}\n"
    if plan.targets:
        yield "| skill | plan |\n|---|---|"
    for target in plan.targets[:_MOST_SKILLS]:
        intent = f"skip: {inline(target.skip, 200)}" if target.skip else count(len(target.cases), "case")
        yield f"| {inline(target.skill.path, 200)} | {intent} |"
    if len(plan.targets) > _MOST_SKILLS:
        yield f"\nAnd {len(plan.targets) - _MOST_SKILLS:,} more."
