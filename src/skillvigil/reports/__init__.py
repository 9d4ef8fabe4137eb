"""Views of a run. Each is one function of the record, and one line below."""

from collections.abc import Callable, Iterable

from skillvigil.records.codec import encode
from skillvigil.records.folder import RESULTS, RunFolder
from skillvigil.records.formats import RunRecord
from skillvigil.reports import benchmark, junit, markdown

# By the name that `--format` takes: the file in the run folder, and what gives its bytes, piece by piece.
REPORTS: dict[str, tuple[str, Callable[[RunRecord], Iterable[bytes]]]] = {
    "json": (RESULTS, lambda record: [encode(record)]),
    "markdown": ("summary.md", markdown.render),
    "junit": ("junit.xml", junit.render),
}


def write_reports(record: RunRecord, folder: RunFolder) -> None:
    for name, render in REPORTS.values():
        folder.write(name, render(record))
    for name, text in benchmark.render_files(record, folder.path).items():
        folder.write(name, text.encode(errors="replace"))
