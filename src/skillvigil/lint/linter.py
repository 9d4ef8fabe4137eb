"""Lints the selected skills, loading their cases as a run would."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.lint.rules import lint_skill
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.planning.oracles import OracleResolver
from skillvigil.planning.plan import today_in, validate_checks
from skillvigil.planning.project import Project
from skillvigil.planning.selection import Selection, select_skills
from skillvigil.records.findings import Inspection, SkillFindings
from skillvigil.skills.loader import check_size

# Fills in `{{ today - 7d }}`, so that the result cannot be mistaken for a hard-coded past date.
_FUTURE_DATE = date(3000, 1, 1)


def lint(project: Project, selection: Selection) -> Inspection:
    by_name: dict[tuple[Path, str], list[Skill]] = defaultdict(list)
    for skill in project.skills:
        by_name[skill.folder.parent, skill.name].append(skill)
    examined, oracles = [], OracleResolver(project)
    for skill in select_skills(project, selection):
        namesake = next((other for other in by_name[skill.folder.parent, skill.name] if other != skill), None)
        findings = lint_skill(_build_subject(project, skill, namesake, oracles))
        examined.append(SkillFindings(skill.name, skill.path, skill.folder, findings))
    plugin_cases = (
        case for holder in project.suites.pseudo_skills for case in project.suites.cases_of(holder)
    )
    problems = filter(None, (case.problem for case in plugin_cases))
    notes = (*project.warnings, *project.unused_settings(), *problems, *project.suites.warnings)
    return Inspection("lint", project.checkout.root, tuple(examined), notes)


def _build_subject(
    project: Project, skill: Skill, namesake: Skill | None, oracles: OracleResolver
) -> LintInput:
    warnings: list[str] = []
    cases = [oracles.attach(skill, case) for case in project.cases_of(skill, _FUTURE_DATE, warnings)]
    return LintInput(
        skill,
        project.checkout.root,
        today_in(project.settings.timezone),
        problem=project.problems.get(skill.path) or check_size(skill),
        cases=[replace(case, problem=case.problem or validate_checks(skill, case)) for case in cases],
        case_warnings=warnings,
        override_files=project.override_files,
        namesake=namesake,
    )
