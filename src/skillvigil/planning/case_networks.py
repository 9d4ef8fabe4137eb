"""Decides what each case's trials can reach."""

from dataclasses import replace

from skillvigil.common.domain import Case
from skillvigil.grading.checks import build_check
from skillvigil.grading.checks.requests import RequestCheck
from skillvigil.settings import SkillSettings


def with_network(case: Case, settings: SkillSettings) -> Case:
    if case.network.is_mocked:
        checks = map(build_check, () if case.problem else case.checks)
        watched = tuple(check.url for check in checks if isinstance(check, RequestCheck))
        return replace(case, network=replace(case.network, watched=watched))
    return replace(case, network=settings.live_network) if settings.network else case
