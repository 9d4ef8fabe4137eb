"""Builds the comparison runs: `--baseline` (without the skills) and `--against` (at an earlier commit)."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import TRIGGER_CHECKS, Case, Skill
from skillvigil.common.errors import InputError, LimitError
from skillvigil.engine.visible_files import describe_repository
from skillvigil.planning.plan import Plan, Target
from skillvigil.planning.project import Project
from skillvigil.records.assemble_results import CaseKey, iter_cases, run_record, skill_record
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.sandbox.file_trees import is_hidden_from_trials, remove_tree
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.loader import read_skill
from skillvigil.skills.revert import revert_copy


def plan_baseline(plan: Plan) -> Plan:
    """Failures are not confirmed and probes are off, because a baseline measures the pass rate."""
    targets = []
    for target in plan.targets:
        cases = []
        for case in target.runnable:
            checks = tuple(c for c in case.checks if c.type not in TRIGGER_CHECKS and not c.needs_skills)
            if checks or case.judged:  # a pure trigger case means nothing without the skill
                cases.append(replace(case, checks=checks, needs_script=False))
        if cases and not target.skill.loose:
            targets.append(replace(target, skill=replace(target.skill, loose=True), cases=tuple(cases)))
    return _derive_plan(plan, targets, skills=(), confirm=0)


def make_skill_remover(plan: Plan) -> Callable[[Path], None]:
    """Returns a function that deletes the skills from a repository copy, so no agent can find them."""
    root = describe_repository(plan).root

    def remove(copy: Path) -> None:
        for skill in (skill for skill in plan.project.skills if skill.folder not in plan.oracle_folders):
            folder = copy / skill.folder.relative_to(root)
            if folder != copy:
                remove_tree(folder)
                continue
            (folder / skill.file.name).unlink(missing_ok=True)
            remove_tree(folder / "scripts")

    return remove


def make_reverter(commit: str, plan: Plan) -> Callable[[Path], None]:
    """Returns a function that reverts a repository copy to `commit`. Files that git ignores are kept."""
    checkout, private = plan.project.checkout, describe_repository(plan).hidden

    def is_visible(path: str) -> bool:
        ancestry = (checkout.root / part for part in (Path(path), *Path(path).parents[:-1]))
        return not any(entry in private or is_hidden_from_trials(entry) for entry in ancestry)

    return lambda copy: revert_copy(checkout, commit, copy, is_visible)


def plan_against(plan: Plan, record: RunRecord, copy: Path) -> Plan:
    """Plans the failing cases against the skills in `copy`. A skill that is missing there is left out."""
    failing = {(path, case.id) for (path, _, _), case in iter_cases(record) if case.status == "fail"}
    old_skills = {s.path: reread_skill(s, copy, plan.project.checkout.root) for s in plan.project.skills}
    targets = []
    for target in plan.targets:
        cases = tuple(case for case in target.cases if (target.skill.path, case.id) in failing)
        if cases and (old := (target.skill, None) if target.skill.loose else old_skills[target.skill.path]):
            skill, error = old
            # As in a normal run, a size limit or an error in another file does not fail the skill.
            is_broken = error and error.file.endswith(skill.file.name) and not isinstance(error, LimitError)
            facts = replace(target.facts, unreadable=str(error) if is_broken else None)
            cases = tuple(_with_earlier_servers(case, plan.project, target, copy) for case in cases)
            targets.append(replace(target, skill=skill, cases=cases, facts=facts))
    readable = tuple(skill for skill, error in filter(None, old_skills.values()) if not error)
    return _derive_plan(plan, targets, skills=readable)


def _with_earlier_servers(case: Case, project: Project, target: Target, copy: Path) -> Case:
    """The change may have broken a server's definition, so that is read from `copy` too."""
    plugin, root = project.plugin_of(target.skill), project.checkout.root
    if not (case.mcp and plugin and plugin.is_relative_to(root)):
        return case
    from skillvigil.planning.mcp_setup import attach_servers
    from skillvigil.skills.plugin_servers import read_plugin_servers

    defined = read_plugin_servers(copy / plugin.relative_to(root), copy)
    earlier = attach_servers(case, project.tested_by(case, target.skill), target.settings, defined).mcp
    # Only today's servers were checked against the run's keys and `network`, so no other is added.
    local = {server.name: server for server in (earlier or case.mcp).servers if server.argv and server.plugin}
    servers = (replace(local[s.name], plugin=plugin) if s.name in local else s for s in case.mcp.servers)
    return replace(case, mcp=replace(case.mcp, servers=tuple(servers)))


def reread_skill(skill: Skill, copy: Path, root: Path) -> tuple[Skill, InputError | None] | None:
    """Reads the skill from a copy of `root`, keeping its current name and path."""
    file = copy / skill.file.relative_to(root)
    if not os.path.lexists(file):
        return None
    found, problem = read_skill(file, Checkout(copy, copy, in_git=False))
    return replace(found, name=skill.name, path=skill.path, folder=skill.folder, file=skill.file), problem


def _derive_plan(plan: Plan, targets: list[Target], skills: tuple[Skill, ...], **changes: int) -> Plan:
    project = replace(plan.with_settings(probe="off", **changes).project, skills=skills, problems={})
    selection = replace(plan.selection, http="live")  # the cases keep their network, and nothing is saved
    return replace(
        plan, project=project, selection=selection, targets=tuple(targets), other_shards=(), state=None
    )


def add_comparisons(record: RunRecord, baseline: RunRecord | None, against: RunRecord | None) -> RunRecord:
    without, before = _index_cases(baseline, "baseline"), _index_cases(against, "against")

    def annotate(key: CaseKey, case: CaseRecord) -> CaseRecord:
        if key in without:
            case = replace(case, baseline=without[key].trials)
        if key in before:
            preexisting = case.status == before[key].status == "fail"
            case = replace(case, against=before[key].trials, preexisting=preexisting)
        return case

    skills = [
        skill_record(s, [annotate((s.path, c.id, c.agent), c) for c in s.cases], record.run.repeat)
        for s in record.skills
    ]
    return run_record(record.run, skills)


def _index_cases(record: RunRecord | None, subfolder: str) -> Mapping[CaseKey, CaseRecord]:
    """Indexes a comparison's cases, with their trial paths made relative to the main run folder."""
    cases = {}
    for key, case in iter_cases(record) if record else ():
        trials = (
            replace(t, dir=f"{subfolder}/{t.dir}", run_folder=t.run_folder and t.run_folder.parent)
            for t in case.trials
        )
        cases[key] = replace(case, trials=tuple(trials))
    return cases
