"""The job summary: the report first, then what became of the issues."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from skillvigil.errors import EnvironmentFault
from skillvigil.github.fitting import fit
from skillvigil.records.formats import RunRecord
from skillvigil.reports import markdown
from skillvigil.reports.escaping import inline

LIMIT = 1_000_000  # bytes; GitHub drops a step's whole summary past 1 MiB
_KEPT_FOR_LOG = 100_000


def append_report(file: Path, record: RunRecord) -> None:
    _append(file, markdown.parts(record), LIMIT - _KEPT_FOR_LOG)


def append_log(file: Path, lines: Sequence[str], issues_url: str) -> None:
    if lines:
        _append(file, ["## On GitHub", *(f"- {_linked(line, issues_url)}" for line in lines)], LIMIT)


def _linked(line: str, issues_url: str) -> str:
    """Only a number among the line's opening words, which are ours."""
    parts = re.fullmatch(r"([A-Za-z: ]+ )#(\d+)( ?)(.*)", line)
    if not parts:
        return inline(line, 1000)
    return f"{parts[1]}[#{parts[2]}]({issues_url}/{parts[2]}){parts[3]}{inline(parts[4], 1000)}"


def _append(file: Path, blocks: Iterable[str], limit: int) -> None:
    try:
        with file.open("ab") as summary:
            used = summary.tell() if summary.seekable() else 0
            summary.write(b"\n" * bool(used) + fit(blocks, limit - used - 1).encode(errors="replace"))
    except OSError as error:
        raise EnvironmentFault(f"{file}: the job summary cannot be written: {error.strerror}") from None
