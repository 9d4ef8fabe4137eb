"""Runs the security review on the selected skills. Everything under PATH is untrusted, even its settings."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.errors import LimitError, NoSkillFound
from skillvigil.common.globs import GlobSet
from skillvigil.common.text import one_line
from skillvigil.parsing import display_path
from skillvigil.planning.project import Project
from skillvigil.planning.selection import Selection, changed_skills, match_skills
from skillvigil.records.findings import Finding, Inspection, SkillFindings, sort_findings
from skillvigil.review.collect_files import collect_skill_files, skill_files_under
from skillvigil.review.scan_file import review_file
from skillvigil.settings import load_settings
from skillvigil.skills.checkout import Checkout, open_checkout
from skillvigil.skills.discovery import MAX_SKILLS, discover
from skillvigil.skills.loader import read_skill

_BYTES_PER_WORKER = 2 * 1024 * 1024  # less than this is not worth starting a process for


def review(path: Path, selection: Selection, config: Path | None) -> Inspection:
    project, tested = _load_project(path, config)
    checkout = project.checkout
    skills = match_skills(project, project.skills, selection.skills)
    contents = {skill.path: collect_skill_files(skill, checkout.start) for skill in skills}
    if selection.changed_since:
        changed = checkout.changed_since(selection.changed_since)
        files = {checkout.root / name for name in changed}
        touched = {skill.path for skill in changed_skills(project, skills, changed)}
        skills = [s for s in skills if s.path in touched or not files.isdisjoint(contents[s.path].files)]
    findings_in = _review_files({file: size for s in skills for file, size in contents[s.path].files.items()})
    examined = []
    for skill in skills:
        own = contents[skill.path]
        findings = sort_findings(
            [*own.findings, *(found for file in own.files for found in findings_in[file])]
        )
        examined.append(SkillFindings(skill.name, skill.path, skill.folder, findings))
    # A test fixture is not a real skill, so it is listed only if it has findings.
    listed = [skill for skill in examined if skill.findings or skill.folder in tested]
    return Inspection("review", checkout.root, tuple(listed or examined), project.warnings)


def _review_files(sizes: dict[Path, int]) -> dict[Path, list[Finding]]:
    workers = min(os.cpu_count() or 1, 8, len(sizes), 1 + sum(sizes.values()) // _BYTES_PER_WORKER)
    if workers < 2:
        return {file: review_file(file) for file in sizes}
    with ProcessPoolExecutor(workers) as pool:
        return dict(zip(sizes, pool.map(review_file, sizes, chunksize=32), strict=True))


def _load_project(path: Path, config: Path | None) -> tuple[Project, set[Path]]:
    """Returns a project with every skill under PATH, and the folders of those that a run would test."""
    checkout = open_checkout(path)
    settings = load_settings(config, {})
    found = discover(checkout)
    files = {file.parent: file for file in (*skill_files_under(checkout.start), *found.skill_files)}
    if len(files) > MAX_SKILLS:
        raise LimitError(display_path(checkout.start), f"holds more than the limit of {MAX_SKILLS:,} skills")
    skills = [_read_safely(files[folder], checkout) for folder in sorted(files)]
    excluded = GlobSet(glob.lstrip("/") for glob in settings.exclude)
    skills = [skill for skill in skills if not _is_excluded(skill, checkout.start, excluded)]
    if not skills:
        raise NoSkillFound(f"no skill found: no SKILL.md under {display_path(checkout.start)}")
    project = Project(
        checkout=checkout,
        settings=settings,
        base=checkout.start,
        skills=tuple(skills),
        outside_links=frozenset(found.outside_links),
        warnings=tuple(found.search_errors),
    )
    return project, {file.parent for file in found.skill_files}


def _read_safely(file: Path, checkout: Checkout) -> Skill:
    """A symlink could point anywhere, so nothing is read through it, not even the name."""
    if file.is_symlink():
        return Skill(one_line(file.parent.name), checkout.relative_path(file.parent), file.parent, file)
    return read_skill(file, checkout)[0]


def _is_excluded(skill: Skill, start: Path, globs: GlobSet) -> bool:
    paths = [Path(skill.path)]
    if skill.folder.is_relative_to(start):
        paths.append(skill.folder.relative_to(start))
    folders = [folder.as_posix() for path in paths for folder in (path, *path.parents[:-1])]
    return bool(globs.matching(folders))
