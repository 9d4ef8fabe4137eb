"""Formats the output of `audit` and `draft`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from skillvigil.common.money import describe_usage
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.parsing import display_path
from skillvigil.records.audit_and_draft import (
    Audit,
    AuditedCase,
    AuditedSkill,
    Drafts,
    ExperimentSummary,
    MutantKind,
)

_MUTANT_DESCRIPTIONS: dict[MutantKind, str] = {
    "exit-1": "its script exits 1",
    "no-output": "its script prints nothing",
    "wrong-values": "its script prints wrong values",
    "missing-file": "a file is missing",
    "no-skill": "there is no skill at all",
}


def audit_json(audit: Audit) -> dict[str, Any]:
    return {
        "skills": [_skill_json(skill) for skill in audit.skills],
        "interrupted": audit.ending.interrupted,
        "trials": audit.ending.trials,
        "usage": asdict(audit.ending.usage),
    }


def _skill_json(skill: AuditedSkill) -> dict[str, Any]:
    return {
        "name": skill.name,
        "path": skill.path,
        "skip": skill.skip or None,
        "problem": skill.problem or None,
        "mutants": [{**asdict(m), "caught": bool(m.caught_by), "status": m.status} for m in skill.mutants],
        "cases": [
            {
                "id": case.id,
                "left_out": case.left_out or None,
                "noticed": [m.kind for m in skill.mutants if case.id in m.caught_by],
                "advice": _advice(skill, case),
            }
            for case in skill.cases
        ],
        "unused_scripts": skill.unused_scripts,
    }


def _advice(skill: AuditedSkill, case: AuditedCase) -> str | None:
    """Suggests a check for a case that caught no mutant, or that missed one that no other case caught."""
    missed = [mutant for mutant in skill.mutants if case.id in mutant.missed_by]
    caught_none = not any(case.id in mutant.caught_by for mutant in skill.mutants)
    kinds = {mutant.kind for mutant in missed if caught_none or mutant.status == "missed"}
    if not kinds:
        return None
    if case.smoke:
        return "It is the smoke case, with no fixed input. Write a case with one, or try `skillvigil draft`."
    if case.negative:
        return "A broken skill refuses too. Expect the skill's own reason, and add a case that it serves."
    value = f" (its script printed: {case.sample})" if case.sample else ""
    needs = []
    if "exit-1" in kinds and not case.ran_a_script:
        needs.append("a request that needs the skill's script, with a `command` check for it")
    elif kinds & {"exit-1", "missing-file"} and case.ran_a_script:
        needs.append("`{type: no_tool_errors}`")
    if kinds & {"no-output", "wrong-values"}:
        check = "`{type: output, contains: ...}` or an `expect`"
        needs.append(f"{check} with a value of the right answer{value}")
    elif "no-skill" in kinds or not needs:
        needs.append("an `output` check or an `expect` for something only the skill and its files can give")
    return f"Add {', and '.join(needs)}."


def audit_text(audit: Audit) -> str:
    seen = Counter(mutant.status for skill in audit.skills for mutant in skill.mutants)
    total = f"Caught {seen['caught']} of {pluralize(seen.total(), 'break')}"
    total += "".join(f", {seen[status]} {status}" for status in ("missed", "untested") if seen[status])
    lines = [line for skill in audit.skills for line in _skill_lines(skill)]
    return _join_lines([*lines, *_footer(total, audit.ending)])


def _skill_lines(skill: AuditedSkill) -> Iterator[str]:
    caught = sum(mutant.status == "caught" for mutant in skill.mutants)
    reason = skill.skip or skill.problem
    result = f"not audited: {reason}" if reason else f"caught {caught} of {len(skill.mutants)}"
    yield f"{skill.name}: {result}"
    for mutant in skill.mutants:
        files = f" ({one_line(', '.join(mutant.files), 80)})" if mutant.files else ""
        problem = f": {mutant.problem}" if mutant.problem else ""
        detail = f", by {', '.join(mutant.caught_by)}" if mutant.caught_by else problem
        status = mutant.status.upper() if mutant.status == "missed" else mutant.status
        yield f"  {status:9}{_MUTANT_DESCRIPTIONS[mutant.kind]}{files}{detail}"
    for case in skill.cases:
        if case.left_out:
            yield f"  Case {case.id} does not count: {case.left_out}"
        elif advice := _advice(skill, case):
            noticed = any(case.id in mutant.caught_by for mutant in skill.mutants)
            yield f"  Case {case.id} {'let a break through' if noticed else 'noticed nothing'}. {advice}"
    if skill.unused_scripts:
        yield f"  No case runs {', '.join(skill.unused_scripts)}. Add a case that needs it."
    yield ""


def drafts_text(drafts: Drafts) -> str:
    lines = []
    for skill in drafts.skills:
        wrote = (
            f"wrote {pluralize(len(skill.kept), 'case')} to {display_path(skill.file)}" if skill.file else ""
        )
        parts = [wrote, skill.skip and f"skipped: {skill.skip}", skill.problem]
        lines.append(f"{skill.name}: {'; '.join(filter(None, parts)) or 'no case was kept'}")
        lines += (f"  FAULT    {case_id}: {why}" for case_id, why in skill.faults)
        lines += (f"  kept     {case_id}" for case_id in skill.kept if case_id not in dict(skill.faults))
        lines += (f"  dropped  {case_id}: {why}" for case_id, why in skill.dropped)
        if skill.unused_scripts:
            lines.append(f"  No case runs {', '.join(skill.unused_scripts)}.")
    total = f"Kept {pluralize(sum(len(skill.kept) for skill in drafts.skills), 'case')}"
    if faults := sum(len(skill.faults) for skill in drafts.skills):
        total += f", and found a fault with {faults}"
    return _join_lines([*lines, "", *_footer(total, drafts.ending)])


def _footer(total: str, ending: ExperimentSummary) -> Iterator[str]:
    yield from filter(None, [ending.sandbox_warning, "Interrupted." if ending.interrupted else ""])
    yield f"{total}. {pluralize(ending.trials, 'trial')}, {describe_usage(ending.usage)}."


def _join_lines(lines: Iterable[str]) -> str:
    """Names and reasons are untrusted, so line breaks inside them are removed."""
    return escape_for_log("\n".join(" ".join(line[:600].splitlines()) for line in lines))
