"""Writes the job summary: the report, then the changes made on GitHub."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.github.size_limits import fit_to_limit
from skillvigil.records.formats import RunRecord
from skillvigil.reports import markdown
from skillvigil.reports.escaping import inline

LIMIT = 1_000_000  # bytes; GitHub drops a step's whole summary past 1 MiB
_RESERVED_FOR_LOG = 100_000


def append_report(file: Path, record: RunRecord) -> None:
    _append(file, markdown.parts(record), LIMIT - _RESERVED_FOR_LOG)


def append_log(file: Path, lines: Sequence[str], issues_url: str) -> None:
    if lines:
        _append(file, ["## On GitHub", *(f"- {_link_issue(line, issues_url)}" for line in lines)], LIMIT)


def _link_issue(line: str, issues_url: str) -> str:
    """Links an issue number only at the start of the line, because the rest is untrusted."""
    parts = re.fullmatch(r"([A-Za-z: ]+ )#(\d+)( ?)(.*)", line)
    if not parts:
        return inline(line, 1000)
    return f"{parts[1]}[#{parts[2]}]({issues_url}/{parts[2]}){parts[3]}{inline(parts[4], 1000)}"


def _append(file: Path, blocks: Iterable[str], limit: int) -> None:
    try:
        with file.open("ab") as summary:
            used = summary.tell() if summary.seekable() else 0
            text = fit_to_limit(blocks, limit - used - 1).encode(errors="replace")
            summary.write(b"\n" + text if used else text)
    except OSError as error:
        raise EnvironmentFault(f"{file}: the job summary cannot be written: {error.strerror}") from None
