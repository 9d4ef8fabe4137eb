"""A plan as a GitHub Actions matrix."""

import re
from collections import defaultdict
from dataclasses import replace

from skillvigil.domain import MAX_SHARDS
from skillvigil.engine.planning.plan import Plan, shards_of
from skillvigil.records.formats import PlanRecord
from skillvigil.text import one_line
from skillvigil.trial.decide import untested


def matrix(plan: Plan, shards: int | None) -> dict[str, list[dict[str, str]]]:
    """One job a skill, as far as GitHub's limit allows. No job is empty."""
    total = _jobs(plan, shards)
    names = defaultdict(list)
    for target, shard in zip(plan.targets, shards_of(plan.targets, total, plan.state), strict=True):
        names[shard].append(_label(target.skill.name))
    return {
        "include": [
            {
                "id": str(shard),
                "shard": f"{shard}/{total}",
                "name": first + (f" and {len(rest)} more" if rest else ""),
            }
            for shard, (first, *rest) in sorted(names.items())
        ]
    }


def split_of(plan: Plan, shards: int | None) -> str:
    """Each skill's shard as two hex digits, in the order of their paths. Empty if no history went into it."""
    total = _jobs(plan, shards)
    if not plan.state or total == len(plan.targets):
        return ""
    paths = (target.skill.path for target in plan.targets)
    places = sorted(zip(paths, shards_of(plan.targets, total, plan.state), strict=True))
    return bytes(shard - 1 for _, shard in places).hex()


def as_split(plan: Plan, split: bytes) -> Plan:
    """One shard's plan as the matrix meant it, whatever history this job has. Unless the skills differ."""
    targets = sorted((*plan.targets, *plan.elsewhere), key=lambda target: target.skill.path)
    ours, total = plan.selection.shard or (0, 0)
    if len(split) != len(targets) or max(split, default=0) >= total:
        return plan
    targets = [replace(target, shard=index + 1) for target, index in zip(targets, split, strict=True)]
    targets.sort(key=lambda target: target.skill.folder)
    return replace(
        plan,
        targets=tuple(target for target in targets if target.shard == ours),
        elsewhere=tuple(target for target in targets if target.shard != ours),
    )


def before_the_jobs(record: PlanRecord, plan: Plan, shards: int | None) -> PlanRecord:
    """The results if no job reports. Merged with the jobs' own, it fills their gaps."""
    total = _jobs(plan, shards)
    skills = []
    for skill, shard in zip(record.skills, shards_of(plan.targets, total, plan.state), strict=True):
        lost = untested(
            "environment", f"shard {shard}/{total} left no results: its job died or was cancelled"
        )
        # A program that is missing here may well be on the runner that was set up for the skill.
        cases = (
            case if case.decided and case.decided.skip_kind != "requirement" else replace(case, decided=lost)
            for case in skill.cases
        )
        skills.append(replace(skill, shard=shard, cases=tuple(cases)))
    return replace(record, run=replace(record.run, provisional=True), skills=tuple(skills))


def _jobs(plan: Plan, shards: int | None) -> int:
    return min(shards or MAX_SHARDS, len(plan.targets))


def _label(name: str) -> str:
    """A job's name goes into the runner's log and through its expressions."""
    return re.sub(r"[^\w .+/-]", "_", one_line(name, 64))
