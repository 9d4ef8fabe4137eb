"""Converts a plan to the record that is stored in `plan.json`."""

import os
import secrets
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from skillvigil.agents import agent_spec
from skillvigil.common import signals
from skillvigil.common.domain import Case, Outcome
from skillvigil.masking import Masker
from skillvigil.planning.plan import Plan, Target
from skillvigil.records.formats import PlannedCase, PlannedSkill, PlanRecord, RunInfo
from skillvigil.records.runlog import timestamp
from skillvigil.skills.scripts import find_scripts


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def record_plan(plan: Plan, mask: Masker, run_id: str, command: str, unsandboxed: str | None) -> PlanRecord:
    """`unsandboxed` is the warning to record when there is no sandbox."""
    checkout, settings = plan.project.checkout, plan.project.settings
    names = Counter(skill.name for skill in plan.project.skills)
    run = RunInfo(
        id=run_id,
        started_at=timestamp(datetime.now(UTC).timestamp()),
        commit=checkout.commit(),
        ref=os.environ.get("GITHUB_REF", ""),
        event=os.environ.get("GITHUB_EVENT_NAME", ""),
        workflow_run=_int_from_env("GITHUB_RUN_ID"),
        attempt=_int_from_env("GITHUB_RUN_ATTEMPT"),
        path=checkout.relative_path(checkout.start),
        filters=mask.all(plan.selection.filters),
        shard=plan.selection.shard,
        agents=tuple(dict.fromkeys(settings.agent)),
        model=", ".join(dict.fromkeys(agent_spec(name, settings).model for name in settings.agent)),
        judge_model=settings.judge,
        sandbox="none" if unsandboxed else "bwrap",
        confirm=settings.confirm,
        repeat=settings.repeat,
        probe=settings.probe,
        http=plan.selection.http,
        against=plan.against,
        command=mask(command),
        notes=(unsandboxed,) if unsandboxed else (),
        unsearched=tuple(map(checkout.relative_path, plan.project.unsearched)),
        namesakes=None if plan.cases_dir else tuple(name for name in names if names[name] > 1),
    )
    since = plan.selection.changed_since
    changed = {checkout.root / path for path in checkout.changed_since(since)} if since else set()
    skills = tuple(_record_skill(target, changed, mask) for target in plan.targets)
    if settings.owners:
        from skillvigil.planning.code_owners import SkillOwners  # few runs need it

        owners = SkillOwners(checkout.root)
        skills = tuple(replace(s, owners=mask.all(owners.of(s.file or f"{s.path}/"))) for s in skills)
    other_shards = []
    for target in plan.other_shards:  # of their cases, only the ids are stored
        skill = _record_skill(replace(target, cases=()), changed, mask)
        other_shards.append(replace(skill, cases=tuple(PlannedCase(id=case.id) for case in target.cases)))
    return PlanRecord(run=run, skills=skills, elsewhere=tuple(other_shards))


def _record_skill(target: Target, changed: set[Path], mask: Masker) -> PlannedSkill:
    skill = target.skill
    scripts = find_scripts(skill) if (target.runnable or changed) and not signals.stop_requested() else ()
    touched = (s for s in scripts if changed and Path(os.path.realpath(skill.folder / s)) in changed)
    return replace(record_skill(target, mask), scripts=mask.all(scripts), changed_scripts=mask.all(touched))


def record_skill(target: Target, mask: Masker) -> PlannedSkill:
    skill = target.skill
    cases = tuple(_record_case(case, target.known_outcome(case), mask) for case in target.cases)
    file = "" if skill.loose else f"{skill.path}/{skill.file.name}".removeprefix("./")
    return PlannedSkill(name=skill.name, path=skill.path, file=file, shard=target.shard, cases=cases)


def _record_case(case: Case, decided: Outcome | None, mask: Masker) -> PlannedCase:
    return PlannedCase(
        id=case.id,
        prompt=mask(case.prompt),
        expect=mask.all(case.expect),
        background=mask(case.background),
        negative=case.negative,
        judged=case.judged,
        needs_script=case.needs_script,
        should_trigger=case.should_trigger,
        decided=decided and replace(decided, reason=mask(decided.reason), evidence=mask(decided.evidence)),
    )


def _int_from_env(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0
