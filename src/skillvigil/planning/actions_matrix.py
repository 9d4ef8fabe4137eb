"""Splits a plan into the jobs of a GitHub Actions matrix."""

import re
from collections import defaultdict
from dataclasses import replace

from skillvigil.common.domain import MAX_SHARDS
from skillvigil.common.text import one_line
from skillvigil.planning.plan import Plan, balance_shards
from skillvigil.records.formats import PlanRecord
from skillvigil.trial.decide_verdict import untested


def build_matrix(plan: Plan, shards: int | None) -> dict[str, list[dict[str, str]]]:
    """Makes one job for each skill, up to GitHub's limit. No job is empty."""
    total = _count_jobs(plan, shards)
    names = defaultdict(list)
    for target, shard in zip(plan.targets, balance_shards(plan.targets, total, plan.state), strict=True):
        names[shard].append(_sanitize_name(target.skill.name))
    jobs = []
    for shard, (first, *rest) in sorted(names.items()):
        name = f"{first} and {len(rest)} more" if rest else first
        jobs.append({"id": str(shard), "shard": f"{shard}/{total}", "name": name})
    return {"include": jobs}


def encode_split(plan: Plan, shards: int | None) -> str:
    """Encodes each skill's shard as two hex digits, in path order. Empty if history was not used."""
    total = _count_jobs(plan, shards)
    if not plan.state or total == len(plan.targets):
        return ""
    paths = (target.skill.path for target in plan.targets)
    assignments = sorted(zip(paths, balance_shards(plan.targets, total, plan.state), strict=True))
    return bytes(shard - 1 for _, shard in assignments).hex()


def apply_split(plan: Plan, split: bytes) -> Plan:
    """Applies the matrix's shard assignment, whatever history this job has. Ignored if the skills differ."""
    targets = sorted((*plan.targets, *plan.other_shards), key=lambda target: target.skill.path)
    this_shard, total = plan.selection.shard or (0, 0)
    if len(split) != len(targets) or max(split, default=0) >= total:
        return plan
    targets = [replace(target, shard=index + 1) for target, index in zip(targets, split, strict=True)]
    targets.sort(key=lambda target: target.skill.folder)
    return replace(
        plan,
        targets=tuple(target for target in targets if target.shard == this_shard),
        other_shards=tuple(target for target in targets if target.shard != this_shard),
    )


def provisional_plan(record: PlanRecord, plan: Plan, shards: int | None) -> PlanRecord:
    """Returns the results to report if no job finishes. Merged with the jobs' results, it fills any gaps."""
    total = _count_jobs(plan, shards)
    skills = []
    for skill, shard in zip(record.skills, balance_shards(plan.targets, total, plan.state), strict=True):
        reason = f"shard {shard}/{total} left no results: its job died or was cancelled"
        lost = untested("environment", reason)
        # A program that is missing here may be installed on the job's own runner.
        cases = (
            case if case.decided and case.decided.skip_kind != "requirement" else replace(case, decided=lost)
            for case in skill.cases
        )
        skills.append(replace(skill, shard=shard, cases=tuple(cases)))
    return replace(record, run=replace(record.run, provisional=True), skills=tuple(skills))


def _count_jobs(plan: Plan, shards: int | None) -> int:
    return min(shards or MAX_SHARDS, len(plan.targets))


def _sanitize_name(name: str) -> str:
    """Removes special characters, since a job name ends up in the runner's log and in expressions."""
    return re.sub(r"[^\w .+/-]", "_", one_line(name, 64))
