"""Reads a case's recording."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from skillvigil.common.domain import Case, Network, Skill
from skillvigil.common.errors import InputError
from skillvigil.mocks.recording_writer import MAX_RECORDING
from skillvigil.parsing import StrictModel, display_path, parse_yaml, read_text, validate
from skillvigil.skills.cases.case_source import CaseSource
from skillvigil.skills.cases.http_mocks import read_mocks
from skillvigil.skills.cases.recording_files import recording_file


class RecordingFile(StrictModel):
    recorded: date
    skill: str = ""
    http: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Recording:
    network: Network  # that of a replay
    skill_digest: str  # of the skill that was recorded


def read_recording(skill: Skill, case: Case, root: Path) -> Recording | None:
    """None if the case has none. Raises `InputError`."""
    if not os.path.lexists(file := recording_file(skill, case)):
        return None
    source = CaseSource(file, skill, root, [])
    if (data := parse_yaml(read_text(source.safe_to_read(file), MAX_RECORDING), file, typed="json")) is None:
        raise InputError(display_path(file), "is empty; record the case again", 1)
    stored = validate(RecordingFile, data, file)
    mocks = read_mocks(source, stored.http, ("http",))
    return Recording(Network("replay", (), mocks, recorded_on=stored.recorded), stored.skill)
