"""A plan as `plan.json` holds it."""

import os
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from skillvigil.agents import agent_spec
from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.masking import Masker
from skillvigil.records.formats import PlannedCase, PlannedSkill, PlanRecord, RunInfo
from skillvigil.records.runlog import timestamp
from skillvigil.skills.scripts import scripts_of


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def plan_record(plan: Plan, mask: Masker, run_id: str, command: str, unsandboxed: str | None) -> PlanRecord:
    """`unsandboxed` is the note that says what is not enforced, if there is no sandbox."""
    project = plan.project
    run = RunInfo(
        id=run_id,
        started_at=timestamp(datetime.now(UTC).timestamp()),
        commit=project.checkout.commit(),
        ref=os.environ.get("GITHUB_REF", ""),
        event=os.environ.get("GITHUB_EVENT_NAME", ""),
        workflow_run=_number("GITHUB_RUN_ID"),
        attempt=_number("GITHUB_RUN_ATTEMPT"),
        path=project.checkout.path_of(project.checkout.start),
        filters=mask.all(plan.selection.filters),
        shard=plan.selection.shard,
        agents=tuple(dict.fromkeys(project.settings.agent)),
        model=", ".join(
            dict.fromkeys(agent_spec(name, project.settings).model for name in project.settings.agent)
        ),
        judge_model=project.settings.judge,
        sandbox="none" if unsandboxed else "bwrap",
        confirm=project.settings.confirm,
        repeat=project.settings.repeat,
        probe=project.settings.probe,
        against=plan.against,
        command=mask(command),
        notes=tuple(filter(None, [unsandboxed])),
    )
    since = plan.selection.changed_since
    changed = (
        {project.checkout.root / path for path in project.checkout.changed_since(since)} if since else set()
    )
    return PlanRecord(
        run=run,
        skills=tuple(_with_scripts(target, changed, mask) for target in plan.targets),
        elsewhere=tuple(
            replace(
                _with_scripts(replace(t, cases=()), changed, mask),
                cases=tuple(PlannedCase(id=c.id) for c in t.cases),
            )
            for t in plan.elsewhere
        ),
    )


def _with_scripts(target: Target, changed: set[Path], mask: Masker) -> PlannedSkill:
    skill = target.skill
    scripts = scripts_of(skill) if target.runnable or changed else ()
    touched = (s for s in scripts if changed and Path(os.path.realpath(skill.folder / s)) in changed)
    return replace(planned_skill(target, mask), scripts=mask.all(scripts), changed_scripts=mask.all(touched))


def planned_skill(target: Target, mask: Masker) -> PlannedSkill:
    skill = target.skill
    cases = []
    for case in target.cases:
        decided = target.decided(case)
        cases.append(
            PlannedCase(
                id=case.id,
                prompt=mask(case.prompt),
                expect=mask.all(case.expect),
                background=mask(case.background),
                negative=case.negative,
                judged=case.judged,
                should_trigger=case.should_trigger,
                decided=decided
                and replace(decided, reason=mask(decided.reason), evidence=mask(decided.evidence)),
            )
        )
    file = "" if skill.loose else f"{skill.path}/{skill.file.name}".removeprefix("./")
    return PlannedSkill(name=skill.name, path=skill.path, file=file, shard=target.shard, cases=tuple(cases))


def _number(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0
