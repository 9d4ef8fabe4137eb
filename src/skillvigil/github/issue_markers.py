"""Reads and writes the hidden HTML comments in an issue's body, which hold all publishing state."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha1
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from skillvigil.common.text import replace_surrogates
from skillvigil.records.codec import adapter

CaseAgentPair = tuple[str, str]  # a case's id and an agent's name

_MAX_JSON_LENGTH = 25_000
# The JSON marker must directly follow the hash, because the legacy bot quoted transcripts unescaped.
_MARKERS = re.compile(r"<!--\s*symptom_hash:([0-9a-f]{12})\s*-->(?:\s*<!-- skillvigil:(\{[^<>]*\}) -->)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class AwaitedSkill:
    """A skill that an issue waits for."""

    path: str
    name: str
    pairs: tuple[CaseAgentPair, ...] = ()  # must pass to close the issue; empty means the whole skill
    untested: tuple[str, ...] | None = None  # its other cases that were already untested; None if unknown
    namesake: bool = False  # another skill had the same name


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedSkill(AwaitedSkill):
    since: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class IssueMarker(AwaitedSkill):
    """What an issue is about: a skill, a folder of cases without one (`loose`), an outage, or a list.

    A list has the skills that fail at one `host` or in one `file`, which is its `name`, or are `untested`.
    """

    kind: Literal["skill", "loose", "outage", "host", "file", "untested"] = "skill"
    scope: str = ""
    symptom: str
    skills: tuple[ListedSkill, ...] = ()
    shortened: bool = False  # the list had more skills than a marker can hold
    owners: tuple[str, ...] = ()
    time: AwareDatetime | None = None  # of the last run that changed the issue
    workflow_run: int = 0  # that run's number in GitHub Actions
    reopened_at: AwareDatetime | None = None
    recovered_at: AwareDatetime | None = None  # when the skill's last failure ended; each gets one repair
    hold: Literal["", "flapping", "noise"] = ""  # why one pass is not enough to close it
    passes: int = 0  # in a row, while it is held
    unmuted: AwareDatetime | None = None  # when a person dismissed it, if a pass has since ended that


def digest(text: str) -> str:
    return sha1(replace_surrogates(text).encode(), usedforsecurity=False).hexdigest()[:12]


def symptom_hash(name: str, symptom: str) -> str:
    return digest(f"{name}|{symptom}")


def read(body: str) -> tuple[str | None, IssueMarker | None]:
    """Returns the symptom hash and the marker, which is None for a legacy or damaged issue."""
    found = _MARKERS.search(body)
    if found and found[2]:
        with suppress(ValidationError):
            return found[1], adapter(IssueMarker).validate_json(found[2])
    return found and found[1], None


def write(mark: IssueMarker) -> str:
    return f"<!-- symptom_hash:{symptom_hash(mark.name, mark.symptom)} -->{_json_marker(mark)}"


def replace_marker(body: str, mark: IssueMarker) -> str:
    return _MARKERS.sub(lambda found: f"<!-- symptom_hash:{found[1]} -->{_json_marker(mark)}", body, count=1)


def remove_markers(body: str) -> str:
    return _MARKERS.sub("", body, count=1).strip()


def _json_marker(mark: IssueMarker) -> str:
    data = adapter(IssueMarker).dump_python(mark, exclude_defaults=True)
    text = json.dumps(data, default=datetime.isoformat, separators=(",", ":"))
    text = re.sub(r"[<>@#&`]|-(?=-)", lambda found: f"\\u{ord(found[0]):04x}", text)
    if len(text) > _MAX_JSON_LENGTH and (shorter := _shorten(mark, len(text))) != mark:
        return _json_marker(shorter)
    return f"\n<!-- skillvigil:{text} -->"


def _shorten(mark: IssueMarker, length: int) -> IssueMarker:
    """Waits for whole skills in place of their cases. If that is not enough, waits for the first skills."""
    skills = tuple(replace(skill, pairs=(), untested=None) for skill in mark.skills)
    if skills == mark.skills:
        skills = skills[: max(1, len(skills) * _MAX_JSON_LENGTH // length)]
    shortened = mark.shortened or len(skills) < len(mark.skills)
    return replace(mark, pairs=(), untested=None, skills=skills, shortened=shortened)
