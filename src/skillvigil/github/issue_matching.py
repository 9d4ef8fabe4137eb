"""Matches existing issues to the skills of a run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import get_args

from skillvigil.common.domain import Symptom
from skillvigil.github.issue_markers import IssueMarker, symptom_hash
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_policy import all_cases_pass, covers_path, is_cases_only, skill_without_path
from skillvigil.records.formats import RunRecord, SkillRecord

SkillsByName = Mapping[str, Sequence[SkillRecord]]


@dataclass(frozen=True, slots=True)
class FiledIssue:
    """An issue and its marker. For a legacy issue the marker is inferred."""

    issue: Issue
    mark: IssueMarker


@dataclass(frozen=True, slots=True)
class IssueMatches:
    by_path: defaultdict[str, list[FiledIssue]] = field(default_factory=lambda: defaultdict(list))
    outages: list[FiledIssue] = field(default_factory=list)
    removed: list[FiledIssue] = field(default_factory=list)  # issues whose skill no longer exists


def match_issues(record: RunRecord, issues: Iterable[Issue], scope: str) -> IssueMatches:
    """Issues of another scope, and of skills that the run did not look for, are left out."""
    named = defaultdict(list)
    for skill in record.skills:
        for name in {skill.name, PurePosixPath(skill.path).name}:
            named[name].append(skill)
    paths = {skill.path for skill in record.skills}
    single = skill_without_path(record)
    # A plugin's own cases have no SKILL.md either, but they run together with its skills.
    only_loose = {is_cases_only(record.run, skill) for skill in record.skills} == {True}
    searched = not (single or only_loose)
    matches = IssueMatches()
    gone = []
    issues = sorted(issues, key=lambda issue: issue.number)
    legacy_names = list(named) if any(not issue.mark for issue in issues) else []
    hashes = {symptom_hash(name, s): (name, s) for name in legacy_names for s in get_args(Symptom)}
    for issue in issues:
        mark = issue.mark or _legacy_mark(issue, named, hashes, scope)
        if not mark or mark.scope != scope:
            continue
        if mark.kind == "outage":
            matches.outages.append(FiledIssue(issue, mark))
        elif single and mark.name == single.name:
            matches.by_path[single.path].append(FiledIssue(issue, mark))
        elif mark.path in paths and not (single and mark.path == single.path):
            matches.by_path[mark.path].append(FiledIssue(issue, mark))
        elif mark.kind == "skill" and searched and covers_path(record, mark.path):
            gone.append(FiledIssue(issue, mark))
    _follow_moves(gone, named, matches)
    return matches


def _follow_moves(gone: Iterable[FiledIssue], named: SkillsByName, matches: IssueMatches) -> None:
    """A broken skill that has moved keeps its issue and the discussion in it."""
    taken = {path for path, filed in matches.by_path.items() if any(f.issue.is_open for f in filed)}
    for filed in gone:
        moved = [s for s in named.get(filed.mark.name, ()) if s.broken and s.path not in taken]
        (matches.by_path[moved[0].path] if len(moved) == 1 else matches.removed).append(filed)


def _legacy_mark(
    issue: Issue, named: SkillsByName, hashes: dict[str, tuple[str, str]], scope: str
) -> IssueMarker | None:
    """The legacy bot wrote no marker, and knew skills only by name."""
    titled = re.fullmatch(r"\[auto-qa\] (.+) broken: (\S+)", issue.title)
    if issue.hash and issue.hash in hashes:
        name, symptom = hashes[issue.hash]
    elif titled and symptom_hash(titled[1], titled[2]) == issue.hash:
        name, symptom = titled[1], titled[2]
    else:
        return None
    if name not in named:
        # Its path is unknown, so only a run of the whole repository can show that it was removed.
        return IssueMarker(path="", name=name, symptom=symptom)
    # If several skills have the name, take the worst, so that the issue closes only when all pass.
    skill = min(named[name], key=lambda skill: (not skill.broken, all_cases_pass(skill)))
    return IssueMarker(scope=scope, path=skill.path, name=name, symptom=symptom)
