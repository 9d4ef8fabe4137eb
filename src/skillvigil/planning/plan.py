"""Builds the plan of a run: which skills and cases it tests, with which settings, in which shard."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

from skillvigil.agents.api_keys import key_variables, run_secrets
from skillvigil.common.domain import Case, Fault, HttpMode, Outcome, Skill
from skillvigil.common.errors import InputError, LimitError, UsageError
from skillvigil.grading.checks import build_check
from skillvigil.parsing import display_path, error_at
from skillvigil.planning.case_networks import with_network
from skillvigil.planning.eligibility import (
    Machine,
    reason_never_to_run,
    reason_to_skip,
    secret_variables,
    without_stubbed,
)
from skillvigil.planning.oracles import OracleResolver, unused_script_warning
from skillvigil.planning.project import Project
from skillvigil.planning.selection import Selection, assign_shards, match_skills, select_cases, select_skills
from skillvigil.planning.unused_settings import unused_settings
from skillvigil.records.history import State
from skillvigil.sandbox.exposed_folders import check_exposed
from skillvigil.settings import Settings, SkillSettings
from skillvigil.skills.loader import check_size, why_not_copyable
from skillvigil.trial.decide_verdict import decide, skipped
from skillvigil.trial.facts import Facts

_NO_RECORDING = skipped("requirement", "has no recording; make one with `--http record`")


@dataclass(frozen=True, slots=True)
class Target:
    """A skill under test, with everything that its trials need."""

    skill: Skill
    cases: tuple[Case, ...]
    settings: SkillSettings
    facts: Facts  # what is known before any agent starts
    secrets: Mapping[str, str] = field(repr=False)
    home_files: Mapping[str, Path]
    shard: int = 1
    unsafe_skip: Outcome | None = None  # if some cases are `safe`, the skip that the others get
    is_plugin: bool = False  # it represents a whole plugin
    without_servers: Mapping[str, Outcome] = field(default_factory=dict)  # by the id of a case that lacks one

    @property
    def skip(self) -> str | None:
        return self.facts.skip.reason if self.facts.skip else None

    @property
    def has_secret(self) -> bool:
        return bool(self.secrets or self.home_files) or any(c.mcp and c.mcp.has_secret for c in self.cases)

    def known_outcome(self, case: Case) -> Outcome | None:
        """Returns the case's outcome if it is known without running a trial."""
        if self.unsafe_skip and not case.safe:
            return self.unsafe_skip
        facts = replace(self.facts, fault=Fault("case", case.problem)) if case.problem else self.facts
        if facts.skip or facts.unreadable or facts.fault:
            return decide(facts)
        return _NO_RECORDING if case.lacks_recording else self.without_servers.get(case.id)

    @property
    def runnable(self) -> list[Case]:
        return [case for case in self.cases if not self.known_outcome(case)]


@dataclass(frozen=True, slots=True)
class Plan:
    project: Project
    selection: Selection
    today: date
    targets: tuple[Target, ...]
    other_shards: tuple[Target, ...]  # in other shards
    cases_dir: Path | None
    warnings: tuple[str, ...]
    oracle_folders: frozenset[Path] = frozenset()  # the folders of the skills that serve as oracles
    state: State | None = None
    against: str | None = None  # the commit at which failing cases are run again

    def with_settings(self, **changes: object) -> "Plan":
        settings = self.project.settings.model_copy(update=changes)
        return replace(self, project=replace(self.project, settings=settings))

    def without_plugin_cases(self) -> "Plan":
        return replace(self, targets=tuple(target for target in self.targets if not target.skill.loose))


def make_plan(
    project: Project, selection: Selection, environ: Mapping[str, str], state: State | None = None
) -> Plan:
    settings = project.settings
    against = project.checkout.resolve(selection.against) if selection.against else None
    if selection.against and not against:
        raise UsageError(f"--against: {project.checkout.why_unknown(selection.against)}")
    today = today_in(settings.timezone)
    warnings = [*project.warnings, *unused_settings(project)]
    warnings += filter(None, [project.checkout.ownership_problem()])
    warnings += check_exposed(settings.expose, project.checkout.root, project.credential_files)
    cases_dir = selection.cases_dir or (project.base / settings.cases if settings.cases else None)
    machine = describe_machine(settings, environ)
    targets, oracles = [], OracleResolver(project)
    for skill in _select_skills(project, selection, cases_dir):
        cases = project.cases_of(skill, today, warnings)
        if skill.loose and not cases:
            raise UsageError(f"{display_path(skill.folder)} holds no case-*.txt or cases.yml")
        if cases[0].smoke and skill.path not in project.problems and oracles.is_oracle(skill):
            if selection.skills:
                warnings.append(f"{skill.name} is a test skill with no cases; run a skill that it tests")
        elif chosen := [oracles.attach(skill, case, machine) for case in select_cases(cases, selection)]:
            targets.append(_build_target(project, skill, chosen, machine, selection.http))
    warnings += (*project.suites.warnings, *([] if cases_dir else project.eval_files.warnings))
    used = [oracle for target in targets for case in target.cases for oracle in case.oracles.values()]
    warnings += dict.fromkeys(filter(None, map(unused_script_warning, used)))
    if selection.cases and not targets and not selection.changed_since:
        raise UsageError(f"--case {' '.join(selection.cases)} matches no case")
    this_shard, total = selection.shard or (1, 1)
    shards = balance_shards(targets, total, state)
    targets = [replace(target, shard=shard) for target, shard in zip(targets, shards, strict=True)]
    return Plan(
        project,
        selection,
        today,
        targets=tuple(target for target in targets if target.shard == this_shard),
        other_shards=tuple(target for target in targets if target.shard != this_shard),
        cases_dir=cases_dir and cases_dir.resolve(),
        warnings=tuple(warnings),
        oracle_folders=oracles.oracle_folders | {oracle.skill.folder for oracle in used},
        state=state,
        against=against,
    )


def describe_machine(settings: Settings, environ: Mapping[str, str]) -> Machine:
    return Machine(
        environ,
        key_names=frozenset(key_variables(settings)),
        key_values=frozenset(run_secrets(settings, environ)),
        system=sys.platform,
        has_program=cache(lambda name: bool(shutil.which(name, path=environ.get("PATH")))),
    )


def today_in(zone: str) -> date:
    return datetime.now(UTC if zone == "UTC" else ZoneInfo(zone)).date()


def balance_shards(targets: Sequence[Target], total: int, state: State | None) -> list[int]:
    """Balances by recorded durations. Nothing here may depend on the machine, or shards would disagree."""
    if total >= len(targets):  # nothing to balance, so a job that lost the state still finds its skill
        state = None
    # A duration that was rounded to 0 must still add weight to its shard.
    known = {path: max(seconds, 0.1) for path, seconds in state.balance.seconds.items()} if state else {}
    timed = [(seconds, len(t.cases)) for t in targets if (seconds := known.get(t.skill.path))]
    per_case = sum(seconds for seconds, _ in timed) / sum(cases for _, cases in timed) if timed else 1
    return assign_shards([known.get(t.skill.path) or per_case * len(t.cases) for t in targets], total)


def _select_skills(project: Project, selection: Selection, cases_dir: Path | None) -> list[Skill]:
    if not cases_dir:
        return select_skills(project, selection, with_suites=True)
    if not os.path.isdir(cases_dir):  # noqa: PTH112 - never raises
        raise UsageError(f"{display_path(cases_dir)} is not a folder of cases")
    folder, checkout = cases_dir.resolve(), project.checkout
    path = checkout.relative_path(folder) if folder.is_relative_to(checkout.root) else folder.name
    return match_skills(project, [Skill(folder.name, path, folder, folder, loose=True)], selection.skills)


def _build_target(
    project: Project, skill: Skill, cases: list[Case], machine: Machine, http: HttpMode
) -> Target:
    settings, override = project.settings_of(skill), project.override_of(skill)
    home_files, for_unsafe = project.home_files_of(skill), override
    # An override vouches for the skill's own cases, and not for eval files that were written for other tools.
    if override.has_safe_test and any(case.is_imported for case in cases):
        cases = [case if case.is_imported else replace(case, safe=True) for case in cases]
        for_unsafe = override.only_categories()
    needs, safe = without_stubbed(project.requirements_of(skill), cases), any(case.safe for case in cases)
    needs = replace(needs, mcp_servers=())  # each case has its own servers
    facts = Facts(skip=reason_to_skip(needs, settings, override, project.machine_for(skill, machine), safe))
    problem = project.problems.get(skill.path) or (None if facts.skip or skill.loose else check_size(skill))
    if problem and problem.file == display_path(skill.file) and not isinstance(problem, LimitError):
        facts = replace(facts, unreadable=str(problem))
    elif problem:  # our own limits, and errors in other files, do not prove that the skill is broken
        facts = replace(facts, fault=Fault("case", str(problem)))
    elif uncopyable := next(filter(why_not_copyable, home_files.values()), None):
        cause = f"{display_path(uncopyable)}, from `home_files`, {why_not_copyable(uncopyable)}"
        facts = replace(facts, fault=Fault("case", cause))
    checked = tuple(replace(case, problem=case.problem or validate_checks(skill, case)) for case in cases)
    checked = tuple(with_network(case, skill, settings, http, project.checkout.root) for case in checked)
    target = Target(
        skill,
        checked,
        settings,
        facts,
        secret_variables(settings, override, machine),
        home_files,
        unsafe_skip=reason_never_to_run(needs, settings, for_unsafe) if safe else None,
        is_plugin=skill.loose and any(case.among for case in cases),
    )
    return _check_servers(target, machine) if any(case.mcp for case in cases) else target


def _check_servers(target: Target, machine: Machine) -> Target:
    from skillvigil.planning.mcp_setup import reason_not_to_run

    given, facts = {**target.settings.env.set, **target.secrets}, target.facts
    found = {case.id: reason_not_to_run(case, machine, given) for case in target.cases}
    lacking = {name: outcome for name, outcome in found.items() if outcome}
    if not facts.skip and all(outcome and outcome.status == "skip" for outcome in found.values()):
        facts = replace(facts, skip=next(iter(lacking.values())))
    return replace(target, facts=facts, without_servers=lacking)


def validate_checks(skill: Skill, case: Case) -> str | None:
    for spec in case.checks:
        try:
            if problem := build_check(spec).find_problem(skill, case):
                return str(error_at(spec.file, spec.place, problem))
        except InputError as error:
            return str(error)
    return None
