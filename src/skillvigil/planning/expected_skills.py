"""Finds cases whose checks expect a skill that the agent will not be offered, so they do not fail."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import InputError
from skillvigil.common.text import did_you_mean
from skillvigil.grading.checks import build_check
from skillvigil.parsing import error_at
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover
from skillvigil.skills.loader import read_skill


@dataclass(frozen=True)
class ExpectedSkills:
    skills: Sequence[Skill]
    may_be_offered: Callable[[Skill], bool]
    checkout: Checkout
    exclude: tuple[str, ...]

    def check_case(self, owner: Skill, case: Case) -> Case:
        """Returns the case, with `problem` set if a check needs a skill that is not offered."""
        if case.problem or not (case.among or any("skill" in spec.options for spec in case.checks)):
            return case
        offered = self._offered
        if case.among:
            offered = [skill for skill in offered if skill.path in case.among]
        for spec in case.checks:
            with suppress(InputError):  # planning reports an invalid check separately
                for names in build_check(spec).required_skills():
                    if not (_find_skill(names, [owner, *offered]) or _may_provide(case, names)):
                        cause = f"needs the skill {' or '.join(names)}, {self._why_missing(names, owner)}"
                        return replace(case, problem=str(error_at(spec.file, spec.place, cause)))
        if owner.loose and case.among and not offered:
            return replace(case, problem="none of its plugin's skills can be offered to the agent")
        return case

    def _why_missing(self, names: Sequence[str], owner: Skill) -> str:
        if _find_skill(names, self._offered):
            return "which is not one of its plugin's"
        if skill := _find_skill(names, self.skills):
            return "which is skipped" if skill.model_invocable else "which no agent may pick by itself"
        if skill := _find_skill(names, self._repository_skills):
            return f"which is outside PATH, at {skill.path}"
        hint = did_you_mean(names[0], (skill.name for skill in self.skills))
        if not (hint or owner.loose):  # usually the check still has this skill's old name
            hint = f"; this skill is named {owner.name!r}"
        return f"which {'the repository' if self.checkout.in_git else 'PATH'} does not have{hint}"

    @cached_property
    def _offered(self) -> list[Skill]:
        return [skill for skill in self.skills if skill.model_invocable and self.may_be_offered(skill)]

    @cached_property
    def _repository_skills(self) -> list[Skill]:
        checkout = self.checkout
        with suppress(InputError):
            if checkout.start != checkout.root:
                files = discover(replace(checkout, start=checkout.root), self.exclude).skill_files
                return [read_skill(file, checkout)[0] for file in files]
        return []


def _find_skill(names: Sequence[str], skills: Sequence[Skill]) -> Skill | None:
    return next((s for s in skills if s.name in names or s.path in names or s.folder.name in names), None)


def _may_provide(case: Case, names: Sequence[str]) -> bool:
    """A skill may arrive with the case's files, or be installed during the trial from a stubbed registry."""
    if case.among:
        return False
    return bool(case.stubs) or any(
        file.source.name in names
        or file.source.parent.name in names
        or any(folder.name in names for folder in file.source.rglob("*") if folder.is_dir())
        for file in case.files
    )
