"""Decides what each case's trials can reach."""

from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import Case, HttpMode, Skill
from skillvigil.common.errors import InputError
from skillvigil.grading.checks import build_check
from skillvigil.grading.checks.requests import RequestCheck
from skillvigil.settings import SkillSettings


def with_network(case: Case, skill: Skill, settings: SkillSettings, http: HttpMode, root: Path) -> Case:
    if case.problem:
        return case
    if case.network.is_mocked:
        watched = tuple(
            check.url for check in map(build_check, case.checks) if isinstance(check, RequestCheck)
        )
        return replace(case, network=replace(case.network, watched=watched))
    live = settings.live_network
    if http == "live" or not live.reaches_hosts:
        return case if live.is_open else replace(case, network=live)
    if http == "record":
        return replace(case, network=replace(live, mode="record"))
    from skillvigil.skills.cases.recordings import read_recording

    try:
        recording = read_recording(skill, case, skill.folder if skill.loose else root)
    except InputError as error:
        return replace(case, problem=str(error))
    return replace(case, network=recording.network) if recording else replace(case, lacks_recording=True)
