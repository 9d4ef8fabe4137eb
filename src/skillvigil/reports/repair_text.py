"""Describes a repair in Markdown, for `repair.md` and for a pull request."""

from collections.abc import Iterator

from skillvigil.records.repairs import RepairRecord
from skillvigil.reports.escaping import block, break_links, inline

_MAX_CASES = 50
_MAX_ITEMS = 10


def describe_repair(repair: RepairRecord) -> Iterator[str]:
    yield f"A model wrote this repair of **{inline(repair.skill, 100)}**. Read it before you merge it."
    # What was fixed comes first, in case the table is cut.
    cases = sorted(repair.cases, key=lambda case: case.before == case.after)
    rows = [
        f"| {inline(case.id, 80)} | {inline(case.agent, 40)} | {inline(case.before, 10)} "
        f"| {inline(case.after or '', 10)} | {inline(case.reason, 200)} |"
        for case in cases[:_MAX_CASES]
    ]
    yield "\n".join(["| case | agent | before | after | what was wrong |", "|---|---|---|---|---|", *rows])
    if len(cases) > _MAX_CASES:
        yield f"And {len(cases) - _MAX_CASES:,} more."
    yield f"Result: {inline(repair.reason)}. The cases and their checks are unchanged."
    yield from (f"> {inline(note)}" for note in repair.notes[:_MAX_ITEMS])
    yield from describe_attempts(repair)


def describe_attempts(repair: RepairRecord) -> Iterator[str]:
    if repair.explanation:
        # A squash merge can make this a commit message, in which a fence does not disarm "closes #1".
        yield f"The model's explanation:\n\n{break_links(block(repair.explanation, 4000))}"
    if repair.rejected:
        items = "\n".join(f"- {inline(reason)}" for reason in repair.rejected[-_MAX_ITEMS:])
        yield f"Rejected on the way:\n\n{items}"
