"""Reads and writes the hidden HTML comments in an issue's body, which hold all publishing state."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from hashlib import sha1
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from skillvigil.common.text import replace_surrogates
from skillvigil.records.codec import adapter

CaseAgentPair = tuple[str, str]  # a case's id and an agent's name

_MAX_JSON_LENGTH = 10_000
# The JSON marker must directly follow the hash, because the legacy bot quoted transcripts unescaped.
_MARKERS = re.compile(r"<!--\s*symptom_hash:([0-9a-f]{12})\s*-->(?:\s*<!-- skillvigil:(\{[^<>]*\}) -->)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class IssueMarker:
    """What an issue is about: a skill, a folder of cases without a skill (`loose`), or an outage."""

    kind: Literal["skill", "loose", "outage"] = "skill"
    scope: str = ""
    path: str
    name: str
    symptom: str
    pairs: tuple[CaseAgentPair, ...] = ()  # must pass to close the issue; empty means the whole skill
    time: AwareDatetime | None = None  # of the last run that changed the issue
    workflow_run: int = 0  # that run's number in GitHub Actions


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


def _json_marker(mark: IssueMarker) -> str:
    data = json.dumps(asdict(mark), default=datetime.isoformat, separators=(",", ":"))
    data = re.sub(r"[<>@#&`]|-(?=-)", lambda found: f"\\u{ord(found[0]):04x}", data)
    if len(data) > _MAX_JSON_LENGTH and mark.pairs:
        return _json_marker(replace(mark, pairs=()))
    return f"\n<!-- skillvigil:{data} -->"
