"""Views of a run. Each is one function of the record, and one line below."""

from collections.abc import Callable, Iterable
from importlib import import_module

from skillvigil.records.codec import encode
from skillvigil.records.folder import REPORT, RESULTS, RunFolder
from skillvigil.records.formats import RunRecord
from skillvigil.reports import benchmark

Render = Callable[[RunRecord], Iterable[bytes]]


def _render_of(module: str) -> Render:
    return lambda record: import_module(f"{__name__}.{module}").render(record)


# By the name that `--format` takes: the file in the run folder, and what gives its bytes, piece by piece.
REPORTS: dict[str, tuple[str, Render]] = {
    "json": (RESULTS, lambda record: [encode(record)]),
    "markdown": ("summary.md", _render_of("markdown")),
    "junit": ("junit.xml", _render_of("junit")),
    "html": (REPORT, _render_of("html")),
}
REPORT_FILES = [name for name, _ in REPORTS.values()]


def write_reports(record: RunRecord, folder: RunFolder) -> None:
    for name, render in REPORTS.values():
        folder.write(name, render(record))
    for name, text in benchmark.render_files(record, folder.path).items():
        folder.write(name, text.encode(errors="replace"))
