"""Writes the status page and the badge as a site for GitHub Pages."""

from pathlib import Path

from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.formats import RunRecord
from skillvigil.reports import badge, status_page


def is_full_run(record: RunRecord) -> bool:
    """Any other run would replace the public page with a part of the truth."""
    return record.run.unfiltered and record.run.probe != "only" and record.run.http != "replay"


def write_site(record: RunRecord, folder: Path) -> None:
    write_atomically(folder / "index.html", status_page.render(record))
    write_atomically(folder / "badge.svg", badge.render(record))
