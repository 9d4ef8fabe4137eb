"""Lints the selected skills, loading their cases as a run would."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.lint.forked_map import forked_map
from skillvigil.lint.rules import lint_skill
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.planning.oracles import OracleResolver
from skillvigil.planning.plan import today_in, validate_checks
from skillvigil.planning.project import Project, open_project
from skillvigil.planning.selection import Selection, select_skills
from skillvigil.planning.unused_settings import unused_settings
from skillvigil.records.findings import Inspection, SkillFindings, sort_findings
from skillvigil.skills.loader import check_size

# Fills in `{{ today - 7d }}`, so that the result cannot be mistaken for a hard-coded past date.
_FUTURE_DATE = date(3000, 1, 1)


@dataclass(frozen=True, slots=True)
class LintOptions:
    run_scripts: bool = False
    sandbox: str = "auto"  # never taken from the settings, which may be a stranger's


def lint(project: Project, selection: Selection, options: LintOptions | None = None) -> Inspection:
    skills, build_subject = select_skills(project, selection), _SubjectBuilder(project)
    plugin_cases = (
        case for holder in project.suites.pseudo_skills for case in project.suites.cases_of(holder)
    )
    problems = filter(None, (case.problem for case in plugin_cases))
    unread = (*project.suites.warnings, *project.eval_files.warnings)
    notes = (*project.warnings, *unused_settings(project), *problems, *unread)
    # The notes have read what the skills share, so no fork reads it again.
    findings = forked_map(lambda skill: sort_findings(lint_skill(build_subject(skill))), skills)
    examined = (SkillFindings(s.name, s.path, s.folder, own) for s, own in zip(skills, findings, strict=True))
    inspection = Inspection("lint", project.checkout.root, tuple(examined), notes)
    if options and options.run_scripts:
        from skillvigil.lint.scripts.check_all import add_script_findings

        return add_script_findings(inspection, project, skills, build_subject, options.sandbox)
    return inspection


def lint_again(config: Path | None, options: LintOptions, path: Path, names: Collection[str]) -> Inspection:
    """Lints the skills of these names in another copy of the repository."""
    project = open_project(path, config)
    paths = tuple(skill.path for skill in project.skills if skill.name in names or skill.path in names)
    return lint(project, Selection(paths), options) if paths else Inspection("lint", path, ())


class _SubjectBuilder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._oracles = OracleResolver(project)
        self._by_name: dict[tuple[Path, str], list[Skill]] = defaultdict(list)
        for skill in project.skills:
            self._by_name[skill.folder.parent, skill.name].append(skill)

    def __call__(self, skill: Skill) -> LintInput:
        project = self._project
        warnings: list[str] = []
        cases = [
            self._oracles.attach(skill, case) for case in project.cases_of(skill, _FUTURE_DATE, warnings)
        ]
        namesakes = self._by_name[skill.folder.parent, skill.name]
        return LintInput(
            skill,
            project.checkout.root,
            today_in(project.settings.timezone),
            problem=project.problems.get(skill.path) or check_size(skill),
            cases=[replace(case, problem=case.problem or validate_checks(skill, case)) for case in cases],
            case_warnings=warnings,
            override_files=project.override_files,
            namesake=next((other for other in namesakes if other != skill), None),
        )
