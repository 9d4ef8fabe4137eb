"""The hidden comments in an issue's body. They are all the state that publishing keeps."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from hashlib import sha1
from typing import Literal

from pydantic import AwareDatetime, ValidationError

from skillvigil.records.codec import adapter
from skillvigil.text import encodable

Pair = tuple[str, str]  # a case's id and an agent's name

_LONGEST = 10_000
# The second counts only right after the first: the older bot quoted transcripts unescaped.
_MARKERS = re.compile(r"<!--\s*symptom_hash:([0-9a-f]{12})\s*-->(?:\s*<!-- skillvigil:(\{[^<>]*\}) -->)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    """What an issue is about. A `loose` one is about a folder of cases, an `outage` about a run's PATH."""

    kind: Literal["skill", "loose", "outage"] = "skill"
    scope: str = ""
    path: str
    name: str
    symptom: str
    pairs: tuple[Pair, ...] = ()  # what must pass to close it; none for the whole skill
    time: AwareDatetime | None = None  # of the last run that changed the issue
    workflow_run: int = 0  # and its number in Actions


def digest(text: str) -> str:
    return sha1(encodable(text).encode(), usedforsecurity=False).hexdigest()[:12]


def symptom_hash(name: str, symptom: str) -> str:
    return digest(f"{name}|{symptom}")


def read(body: str) -> tuple[str | None, Mark | None]:
    """The hash, and the mark unless the issue is the older bot's or a person has damaged it."""
    found = _MARKERS.search(body)
    if found and found[2]:
        with suppress(ValidationError):
            return found[1], adapter(Mark).validate_json(found[2])
    return found and found[1], None


def write(mark: Mark) -> str:
    return f"<!-- symptom_hash:{symptom_hash(mark.name, mark.symptom)} -->{_second(mark)}"


def restamp(body: str, mark: Mark) -> str:
    """The body with another mark, and all else as it was."""
    return _MARKERS.sub(lambda found: f"<!-- symptom_hash:{found[1]} -->{_second(mark)}", body, count=1)


def _second(mark: Mark) -> str:
    data = json.dumps(asdict(mark), default=datetime.isoformat, separators=(",", ":"))
    data = re.sub(r"[<>@#&`]|-(?=-)", lambda found: f"\\u{ord(found[0]):04x}", data)
    if len(data) > _LONGEST and mark.pairs:
        return _second(replace(mark, pairs=()))
    return f"\n<!-- skillvigil:{data} -->"
