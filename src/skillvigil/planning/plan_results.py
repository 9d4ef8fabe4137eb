"""What `plan` prints, and what `plan_skills` returns."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from skillvigil.common.columns import display_width, pad
from skillvigil.common.domain import Case, Outcome
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.masking import Masker
from skillvigil.planning.actions_matrix import build_matrix
from skillvigil.planning.estimate import Estimate, estimate
from skillvigil.planning.plan import Plan, Target
from skillvigil.planning.smoke_prompts import with_smoke_commands


@dataclass(frozen=True, slots=True)
class CasePlan:
    id: str
    prompt: str
    problem: str | None
    skip: str | None = None


@dataclass(frozen=True, slots=True)
class SkillPlan:
    name: str
    path: str
    skip: str | None
    problem: str | None
    cases: tuple[CasePlan, ...]


class PlanResults:
    """The fields of `plan --json`. `str()` gives the table that `plan` prints."""

    def __init__(self, plan: Plan, mask: Masker) -> None:
        self._plan = plan
        self._mask = mask
        self._environ = dict(os.environ)

    @cached_property
    def skills(self) -> tuple[SkillPlan, ...]:
        return TypeAdapter(tuple[SkillPlan, ...]).validate_python(self.as_json()["skills"])

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self._plan, self._environ)

    @property
    def estimated_tokens(self) -> int:
        return self._estimate.tokens

    @property
    def estimated_cost_usd(self) -> float | None:
        """None if the price of any model is unknown."""
        return self._estimate.cost

    @property
    def unpriced_models(self) -> tuple[str, ...]:
        return self._mask.all(self._estimate.unpriced)

    def as_json(self) -> dict[str, Any]:
        targets = with_smoke_commands(self._plan).targets
        skills = self._mask.mask_json([_skill_json(target) for target in targets])
        return {
            "skills": skills,
            "estimated_tokens": self.estimated_tokens,
            "estimated_cost_usd": self.estimated_cost_usd,
            "unpriced_models": list(self.unpriced_models),
        }

    def matrix(self, shards: int | None = None) -> Any:
        """Returns the GitHub Actions matrix that `plan --matrix` prints."""
        return build_matrix(self._plan, shards)

    def __str__(self) -> str:
        return escape_for_log(self._mask("\n".join(_lines(self._plan, self._estimate))))


def _skill_json(target: Target) -> dict[str, Any]:
    cases = [
        {"id": case.id, "prompt": case.prompt, "problem": case.problem}
        | ({"skip": skip.reason} if (skip := _own_skip(target, case)) else {})
        for case in target.cases
    ]
    problem = target.facts.unreadable or (target.facts.fault and target.facts.fault.reason)
    skill = target.skill
    return {"name": skill.name, "path": skill.path, "skip": target.skip, "problem": problem, "cases": cases}


def _own_skip(target: Target, case: Case) -> Outcome | None:
    """A skip of the case alone."""
    outcome = target.known_outcome(case)
    return outcome if outcome and outcome.status == "skip" and outcome is not target.facts.skip else None


def _lines(plan: Plan, expected: Estimate) -> Iterator[str]:
    width = min(60, max((display_width(target.skill.path) for target in plan.targets), default=0))
    for target in plan.targets:
        path = pad(one_line(target.skill.path if target.skill.path != "." else target.skill.name), width)
        if runnable := target.runnable:
            ids = one_line(", ".join(case.id for case in runnable), 60)
            yield f"run    {path}  {pluralize(len(runnable), 'case')}: {ids}"
        for outcome in dict.fromkeys(filter(None, map(target.known_outcome, target.cases))):
            yield f"{outcome.status:6} {path}  {one_line(outcome.evidence or outcome.reason, 600)}"
    cases = sum(len(target.runnable) for target in plan.targets)
    skips = sum(bool(target.skip) for target in plan.targets)
    yield (
        f"\n{pluralize(len(plan.targets), 'skill')}, {skips:,} skipped; {pluralize(cases, 'case')} to run, "
        f"for {expected}"
    )
    if expected.advice:
        yield one_line(expected.advice, 600)
