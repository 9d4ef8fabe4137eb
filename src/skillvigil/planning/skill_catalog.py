"""Chooses the skills that an agent is offered for a case."""

import re
from collections import ChainMap
from itertools import accumulate

from skillvigil.agents.base import AgentTask
from skillvigil.common.domain import Case, Skill
from skillvigil.planning.plan import Plan

SIBLINGS = 30
LOCAL_SIBLINGS = 3

# A name such as `pdf` or `search` is also a word, so it counts only where it is marked as a name.
_NAME = re.compile(
    r"\b(\w++(?:[-_.]\w++)++)|(?:[`/$@*\[]|\w:)(\w++)(?![-.]\w)"
    r"|\b(\w++)[\"']? (?i:skill)\b|\b(?i:skill):? [\"']?(\w++)",
    re.ASCII,
)


def is_about_choosing(skill: Skill, case: Case) -> bool:
    """Whether the agent is left to pick a skill. Otherwise it is told which one to use."""
    return skill.loose or case.tests_triggering


def _past_the_limit(others: list[Skill], skill: Skill) -> set[str]:
    """Every request repeats the list. Within this limit, it adds at most a fifth to what a trial sends."""
    limit = 200 + len(skill.body.encode()) // 10
    sizes = accumulate(len(f"- {other.name}: {other.description}\n".encode()) for other in others)
    return {other.name for other, size in zip(others, sizes, strict=True) if size > limit}


class SkillCatalog:
    def __init__(self, plan: Plan, for_local_model: bool) -> None:
        project = plan.project
        # A skill that must never run is not offered as a sibling either, and an oracle holds the answers.
        offered = [
            s for s in project.skills if project.may_be_offered(s) and s.folder not in plan.oracle_folders
        ]
        self._skills = [skill for skill in offered if skill.model_invocable]  # sorted by path
        self._positions = {skill.path: position for position, skill in enumerate(self._skills)}
        self._by_name = {name: s for s in reversed(self._skills) for name in (s.folder.name, s.name)}
        default = LOCAL_SIBLINGS if for_local_model else SIBLINGS
        self._siblings = default if project.settings.siblings is None else project.settings.siblings
        self._today = plan.today.isoformat()

    def task(self, skill: Skill, case: Case) -> AgentTask:
        is_choosing = is_about_choosing(skill, case)
        others = self._choices(skill, case) if is_choosing else self._named_by(skill, case)
        listed = {other.name: other for other in others}
        unmentioned = set() if is_choosing else _past_the_limit(others, skill)
        for check in case.checks:  # a skill that a check names must be on offer
            if other := self._by_name.get(str(check.options.get("skill"))):
                listed.setdefault(other.name, other)
                unmentioned.discard(other.name)
        own = {}
        if not skill.loose and (skill.model_invocable or not case.must_not_trigger):
            listed[skill.name] = skill  # another skill with the same name must not shadow it
            own = {skill.folder.name: skill}
        return AgentTask(
            listed=sorted(listed.values(), key=lambda other: other.name),
            loadable=ChainMap(listed, own, self._by_name),
            intended=None if is_choosing else skill,
            files=[file.target for file in case.files],
            today=self._today,
            unmentioned=frozenset(unmentioned),
        )

    def _choices(self, skill: Skill, case: Case) -> list[Skill]:
        if case.among:
            return [self._skills[self._positions[path]] for path in case.among if path in self._positions]
        size = max(self._siblings, SIBLINGS) if skill.loose else self._siblings + 1
        first = max(0, min(self._positions.get(skill.path, 0) - size // 2, len(self._skills) - size))
        return self._skills[first : first + size]

    def _named_by(self, skill: Skill, case: Case) -> list[Skill]:
        """The other skills that the request or the skill's text names, in that order."""
        words = dict.fromkeys("".join(groups) for groups in _NAME.findall(f"{case.prompt}\n{skill.body}"))
        named = (self._by_name[word] for word in words if word in self._by_name)
        return [other for other in named if other.name != skill.name][: self._siblings]
