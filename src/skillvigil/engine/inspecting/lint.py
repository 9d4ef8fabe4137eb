"""Lints the selected skills, loading their cases as a run would."""

from collections import defaultdict
from dataclasses import replace
from datetime import date
from pathlib import Path

from skillvigil.domain import Skill
from skillvigil.engine.planning.oracles import Oracles
from skillvigil.engine.planning.plan import problem_with_checks, today_in
from skillvigil.engine.planning.project import Project
from skillvigil.engine.planning.selection import Selection, chosen_skills
from skillvigil.findings import Examined, Inspection
from skillvigil.skills.lint import lint_skill
from skillvigil.skills.lint.subject import Subject
from skillvigil.skills.reading import check_size

# Fills in `{{ today - 7d }}`, so that the result cannot be mistaken for a hard-coded past date.
_FUTURE_DATE = date(3000, 1, 1)


def lint(project: Project, selection: Selection) -> Inspection:
    by_name: dict[tuple[Path, str], list[Skill]] = defaultdict(list)
    for skill in project.skills:
        by_name[skill.folder.parent, skill.name].append(skill)
    examined, oracles = [], Oracles(project)
    for skill in chosen_skills(project, selection):
        namesake = next((other for other in by_name[skill.folder.parent, skill.name] if other != skill), None)
        findings = lint_skill(_build_subject(project, skill, namesake, oracles))
        examined.append(Examined(skill.name, skill.path, skill.folder, findings))
    plugin_cases = (case for holder in project.suites.holders for case in project.suites.cases_of(holder))
    problems = filter(None, (case.problem for case in plugin_cases))
    notes = (*project.warnings, *project.unused_settings(), *problems, *project.suites.warnings)
    return Inspection("lint", project.checkout.root, tuple(examined), notes)


def _build_subject(project: Project, skill: Skill, namesake: Skill | None, oracles: Oracles) -> Subject:
    warnings: list[str] = []
    cases = [oracles.attach(skill, case) for case in project.cases_of(skill, _FUTURE_DATE, warnings)]
    return Subject(
        skill,
        project.checkout.root,
        today_in(project.settings.timezone),
        problem=project.problems.get(skill.path) or check_size(skill),
        cases=[replace(case, problem=case.problem or problem_with_checks(skill, case)) for case in cases],
        case_warnings=warnings,
        override_files=project.override_files,
        namesake=namesake,
    )
