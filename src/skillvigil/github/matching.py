"""Which of our issues is about which skill. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import get_args

from skillvigil.domain import Symptom
from skillvigil.github.markers import Mark, symptom_hash
from skillvigil.github.posts import Issue
from skillvigil.github.standing import is_loose, looked_at, passes, placeless_skill
from skillvigil.records.formats import RunRecord, SkillRecord

Named = Mapping[str, Sequence[SkillRecord]]


@dataclass(frozen=True, slots=True)
class Filed:
    """An issue with its mark: its own, or the one that it gets when it is adopted."""

    issue: Issue
    mark: Mark


@dataclass(frozen=True, slots=True)
class Matches:
    by_path: defaultdict[str, list[Filed]] = field(default_factory=lambda: defaultdict(list))
    outages: list[Filed] = field(default_factory=list)
    removed: list[Filed] = field(default_factory=list)  # their skills are gone


def match(record: RunRecord, issues: Iterable[Issue], scope: str) -> Matches:
    """Issues of another scope, and of skills that the run did not look for, are left out."""
    named = defaultdict(list)
    for skill in record.skills:
        for name in {skill.name, PurePosixPath(skill.path).name}:
            named[name].append(skill)
    paths = {skill.path for skill in record.skills}
    alone = placeless_skill(record)
    # A plugin's own cases are loose too, but they run beside its skills.
    only_loose = {is_loose(record.run, skill) for skill in record.skills} == {True}
    sought_skills = not (alone or only_loose)
    matches = Matches()
    gone = []
    issues = sorted(issues, key=lambda issue: issue.number)
    hashes = _hashes(named) if any(not issue.mark for issue in issues) else {}
    for issue in issues:
        mark = issue.mark or _adopted(issue, named, hashes, scope)
        if not mark or mark.scope != scope:
            continue
        if mark.kind == "outage":
            matches.outages.append(Filed(issue, mark))
        elif alone and mark.name == alone.name:
            matches.by_path[alone.path].append(Filed(issue, mark))
        elif mark.path in paths and not (alone and mark.path == alone.path):
            matches.by_path[mark.path].append(Filed(issue, mark))
        elif mark.kind == "skill" and sought_skills and looked_at(record, mark.path):
            gone.append(Filed(issue, mark))
    _follow_moves(gone, named, matches)
    return matches


def _follow_moves(gone: Iterable[Filed], named: Named, matches: Matches) -> None:
    """A broken skill that has moved keeps its issue, with the talk in it."""
    taken = {path for path, filed in matches.by_path.items() if any(f.issue.is_open for f in filed)}
    for filed in gone:
        heirs = [s for s in named.get(filed.mark.name, ()) if s.broken and s.path not in taken]
        (matches.by_path[heirs[0].path] if len(heirs) == 1 else matches.removed).append(filed)


def _hashes(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    return {symptom_hash(name, symptom): (name, symptom) for name in names for symptom in get_args(Symptom)}


def _adopted(issue: Issue, named: Named, hashes: Mapping[str, tuple[str, str]], scope: str) -> Mark | None:
    """The older bot knew a skill by its name alone."""
    titled = re.fullmatch(r"\[auto-qa\] (.+) broken: (\S+)", issue.title)
    if issue.hash and issue.hash in hashes:
        name, symptom = hashes[issue.hash]
    elif titled and symptom_hash(titled[1], titled[2]) == issue.hash:
        name, symptom = titled[1], titled[2]
    else:
        return None
    if name not in named:
        # It may have been anywhere, so only a run of the whole repository can say that it is gone.
        return Mark(path="", name=name, symptom=symptom)
    # Of several with that name, the one that is worst off: the issue closes only when all pass.
    skill = min(named[name], key=lambda skill: (not skill.broken, passes(skill)))
    return Mark(scope=scope, path=skill.path, name=name, symptom=symptom)
