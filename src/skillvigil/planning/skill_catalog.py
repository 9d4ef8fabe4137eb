"""Chooses the skills that an agent is offered for a case."""

from collections import ChainMap

from skillvigil.agents.base import AgentTask
from skillvigil.common.domain import Case, Skill
from skillvigil.planning.plan import Plan

SIBLINGS = 30
LOCAL_SIBLINGS = 3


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
        position = self._positions.get(skill.path, 0)
        size = max(self._siblings, SIBLINGS) if skill.loose else self._siblings + 1
        first = max(0, min(position - size // 2, len(self._skills) - size))
        in_plugin = [self._skills[self._positions[p]] for p in case.among if p in self._positions]
        near = in_plugin if case.among else self._skills[first : first + size]
        listed = {other.name: other for other in near}
        for check in case.checks:  # a skill that a check names must be on offer
            if other := self._by_name.get(str(check.options.get("skill"))):
                listed.setdefault(other.name, other)
        own = {}
        if not skill.loose and (skill.model_invocable or not case.must_not_trigger):
            listed[skill.name] = skill  # another skill with the same name must not shadow it
            own = {skill.folder.name: skill}
        return AgentTask(
            listed=sorted(listed.values(), key=lambda other: other.name),
            loadable=ChainMap(listed, own, self._by_name),
            intended=None if skill.loose or case.tests_triggering else skill,
            files=[file.target for file in case.files],
            today=self._today,
        )
