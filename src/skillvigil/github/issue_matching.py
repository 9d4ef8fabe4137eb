"""Matches existing issues to the skills of a run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from pathlib import PurePosixPath
from typing import get_args

from skillvigil.common.domain import Symptom
from skillvigil.github.issue_markers import AwaitedSkill, IssueMarker, symptom_hash
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_policy import (
    Cause,
    all_cases_pass,
    covers_path,
    is_cases_only,
    skill_without_path,
)
from skillvigil.records.formats import RunRecord, SkillRecord

SkillsByName = Mapping[str, Sequence[SkillRecord]]

_CLOCK_SKEW = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class FiledIssue:
    """An issue and its marker. For a legacy issue the marker is inferred."""

    issue: Issue
    mark: IssueMarker

    @property
    def is_muted(self) -> bool:
        """Whether a person dismissed it, and nothing has passed since."""
        closed_at, ended = self.issue.closed_at, self.mark.unmuted
        return self.issue.dismissed and not (ended and (closed_at is None or closed_at <= ended))


class Absence(Enum):
    REMOVED = auto()
    NOT_LOOKED_FOR = auto()


class SkillFinder:
    """Finds in a run the skill that an issue waits for, even if it has moved."""

    def __init__(self, record: RunRecord) -> None:
        self.by_path = {skill.path: skill for skill in record.skills}
        self.by_name: dict[str, list[SkillRecord]] = defaultdict(list)
        for skill in record.skills:
            for name in {skill.name, PurePosixPath(skill.path).name}:
                self.by_name[name].append(skill)
        self._record = record
        self._single = skill_without_path(record)
        # A plugin's own cases have no SKILL.md either, but they run together with its skills.
        self._only_loose = {is_cases_only(record.run, skill) for skill in record.skills} == {True}

    def find(self, awaited: AwaitedSkill) -> SkillRecord | Absence:
        if single := self._single:
            if awaited.name == single.name:
                return single
            if awaited.path == single.path:
                return Absence.NOT_LOOKED_FOR
        if awaited.path in self.by_path:
            return self.by_path[awaited.path]
        is_loose = isinstance(awaited, IssueMarker) and awaited.kind == "loose"
        run = self._record.run
        may_be_hidden = not run.searched(awaited.path) or (run.unsearched and not awaited.path)
        if single or is_loose or self._only_loose or may_be_hidden:
            return Absence.NOT_LOOKED_FOR
        is_gone = covers_path(self._record, awaited.path)
        return self._moved(awaited, is_gone) or (Absence.REMOVED if is_gone else Absence.NOT_LOOKED_FOR)

    def _moved(self, awaited: AwaitedSkill, is_gone: bool) -> SkillRecord | None:
        candidates, namesakes = self.by_name.get(awaited.name, []), self._record.run.namesakes
        if not is_gone:  # a filtered run shows a move only if no other skill has the name
            is_unique = namesakes is not None and awaited.name not in namesakes and not awaited.namesake
            candidates = [skill for skill in candidates if is_unique and skill.name == awaited.name]
        elif awaited.namesake or len(candidates) > 1:
            candidates = [skill for skill in candidates if skill.broken]
        return candidates[0] if len(candidates) == 1 else None


@dataclass(frozen=True, slots=True)
class IssueMatches:
    finder: SkillFinder
    by_path: defaultdict[str, list[FiledIssue]] = field(default_factory=lambda: defaultdict(list))
    shared: defaultdict[Cause, list[FiledIssue]] = field(default_factory=lambda: defaultdict(list))
    outages: list[FiledIssue] = field(default_factory=list)
    untested: list[FiledIssue] = field(default_factory=list)
    removed: list[FiledIssue] = field(default_factory=list)  # issues whose skill no longer exists


def match_issues(record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime) -> IssueMatches:
    """Issues of another scope, and of skills that the run did not look for, are left out."""
    matches = IssueMatches(finder := SkillFinder(record))
    moved = []
    issues = sorted(issues, key=lambda issue: issue.number)
    legacy_names = list(finder.by_name) if any(not issue.mark for issue in issues) else []
    hashes = {symptom_hash(name, s): (name, s) for name in legacy_names for s in get_args(Symptom)}
    for issue in issues:
        mark = issue.mark or _legacy_mark(issue, finder.by_name, hashes, scope)
        if not mark or mark.scope != scope:
            continue
        if mark.time and mark.time > now + _CLOCK_SKEW:  # it would make every real run look older
            mark = replace(mark, time=None)
        filed = FiledIssue(issue, mark)
        if mark.kind == "outage":
            matches.outages.append(filed)
        elif mark.kind == "untested":
            matches.untested.append(filed)
        elif mark.kind == "host" or mark.kind == "file":
            matches.shared[mark.kind, mark.name].append(filed)
        elif (found := finder.find(mark)) is Absence.REMOVED:
            matches.removed.append(filed)
        elif isinstance(found, SkillRecord):
            if found.path in (mark.path, "."):
                matches.by_path[found.path].append(filed)
            else:
                moved.append((found.path, filed))
    # A skill that has moved keeps its issue and the discussion in it, unless it has another by now.
    taken = {path for path, filed in matches.by_path.items() if any(f.issue.is_open for f in filed)}
    for path, filed in moved:
        if path not in taken:
            matches.by_path[path].append(filed)
        elif covers_path(record, filed.mark.path):
            matches.removed.append(filed)
    return matches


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
