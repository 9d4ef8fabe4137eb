"""Which skills an agent is shown for a case."""

from collections import ChainMap
from collections.abc import Sequence
from datetime import date

from skillvigil.agents.base import Task
from skillvigil.domain import Case, Skill
from skillvigil.engine.planning.plan import Plan

SIBLINGS = 30
LOCAL_SIBLINGS = 3


def catalog_of(plan: Plan, for_a_local_model: bool) -> "Catalog":
    project = plan.project
    usual = LOCAL_SIBLINGS if for_a_local_model else SIBLINGS
    # A skill that must never run must not run as a sibling either, and an oracle holds the criteria.
    offered = [s for s in project.skills if project.may_be_offered(s) and s.folder not in plan.oracles]
    return Catalog(
        offered, usual if project.settings.siblings is None else project.settings.siblings, plan.today
    )


class Catalog:
    def __init__(self, skills: Sequence[Skill], siblings: int, today: date) -> None:
        """`skills` are in the order of their paths, so neighbours in the list are neighbours on disk."""
        self._skills = [skill for skill in skills if skill.model_invocable]
        self._positions = {skill.path: position for position, skill in enumerate(self._skills)}
        self._by_name = {
            name: skill for skill in reversed(self._skills) for name in (skill.folder.name, skill.name)
        }
        self._siblings = siblings
        self._today = today.isoformat()

    def task(self, skill: Skill, case: Case) -> Task:
        position = self._positions.get(skill.path, 0)
        size = max(self._siblings, SIBLINGS) if skill.loose else self._siblings + 1
        first = max(0, min(position - size // 2, len(self._skills) - size))
        of_its_plugin = [self._skills[self._positions[p]] for p in case.among if p in self._positions]
        near = of_its_plugin if case.among else self._skills[first : first + size]
        listed = {other.name: other for other in near}
        for check in case.checks:  # a skill that a check names must have had its chance
            if other := self._by_name.get(str(check.options.get("skill"))):
                listed.setdefault(other.name, other)
        own = {}
        if not skill.loose and (skill.model_invocable or not case.must_not_trigger):
            listed[skill.name] = skill  # a namesake elsewhere must not shadow it
            own = {skill.folder.name: skill}
        return Task(
            listed=sorted(listed.values(), key=lambda other: other.name),
            loadable=ChainMap(listed, own, self._by_name),
            intended=None if skill.loose or case.tests_triggering else skill,
            files=[file.target for file in case.files],
            today=self._today,
        )
