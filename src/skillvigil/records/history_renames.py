"""Carries history over to a skill's new path, and to a case's new id."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from skillvigil.records.formats import RunRecord, SkillRecord
from skillvigil.records.history import CaseHistory, State, merge_histories, prompt_digest

Cases = dict[str, Mapping[str, CaseHistory]]  # by case id and agent


def follow_renames(state: State, record: RunRecord) -> State:
    """`state` must already include this run."""
    run, skills = record.run, {path: dict(cases) for path, cases in state.skills.items()}
    absent = defaultdict(list)
    for path in skills.keys() - {skill.path for skill in record.skills}:
        absent[state.names.get(path) or PurePosixPath(path).name].append(path)
    for skill in (skill for skill in record.skills if skill.path in skills):
        cases = skills[skill.path]
        if run.namesakes is not None and skill.name not in run.namesakes:
            for path in sorted(filter(run.searched, absent.get(skill.name, ()))):
                if path in skills and _ended_before(skills[path], cases):
                    for case, agents in skills.pop(path).items():
                        cases[case] = _join(agents, cases.get(case, {}))
        if run.has_every_case:
            _follow_cases(cases, skill)
    return replace(state, skills=skills)


def _follow_cases(cases: Cases, skill: SkillRecord) -> None:
    prompts = {case.id: prompt_digest(case.prompt) for case in skill.cases if case.id in cases}
    for old in sorted(cases.keys() - prompts.keys()):
        known = {history.prompt for history in cases[old].values() if history.prompt}
        same = (case for case, prompt in prompts.items() if prompt in known)
        if new := next(
            (case for case in same if _ended_before({old: cases[old]}, {case: cases[case]})), None
        ):
            cases[new] = _join(cases.pop(old), cases[new])


def _ended_before(old: Cases, new: Cases) -> bool:
    """Two skills or cases that existed at the same time are not one that was renamed."""

    def times(cases: Cases) -> list[int]:
        return [past.at for agents in cases.values() for history in agents.values() for past in history.past]

    return max(times(old), default=0) < min(times(new), default=0)


def _join(old: Mapping[str, CaseHistory], new: Mapping[str, CaseHistory]) -> dict[str, CaseHistory]:
    return {agent: merge_histories([h[agent] for h in (old, new) if agent in h]) for agent in {**old, **new}}
