"""Renders a run's record in each report format. To add a format, add it to `REPORTS`."""

from collections.abc import Callable, Iterable
from importlib import import_module

from skillvigil.common import signals
from skillvigil.common.log import log
from skillvigil.records.codec import encode
from skillvigil.records.formats import RunRecord
from skillvigil.records.run_folder import REPORT, RESULTS, RunFolder
from skillvigil.reports import install_benchmark

Render = Callable[[RunRecord], Iterable[bytes]]


def _lazy_renderer(module: str) -> Render:
    return lambda record: import_module(f"{__name__}.{module}").render(record)


# Maps each `--format` name to its file in the run folder, if it has one, and the function that renders it.
REPORTS: dict[str, tuple[str | None, Render]] = {
    "json": (RESULTS, lambda record: [encode(record)]),
    "markdown": ("summary.md", _lazy_renderer("markdown")),
    "junit": ("junit.xml", _lazy_renderer("junit")),
    "html": (REPORT, _lazy_renderer("html")),
    "status": (None, _lazy_renderer("status_page")),
    "badge": (None, _lazy_renderer("badge")),
}
REPORT_FILES = [name for name, _ in REPORTS.values() if name]


def write_reports(record: RunRecord, folder: RunFolder) -> None:
    """A cancelled run always gets `results.json`, and as many other reports as there is time for."""
    is_rewrite = signals.stop_requested() and (folder.path / RESULTS).exists()
    if not is_rewrite:
        folder.write(RESULTS, encode(record))
    try:
        with signals.time_limited():
            for name, render in REPORTS.values():
                if name and (name != RESULTS or (is_rewrite and signals.seconds_left())):
                    folder.write(name, render(record))
            for name, text in install_benchmark.render_files(record, folder.path).items():
                folder.write(name, text.encode(errors="replace"))
    except signals.OutOfTime:
        log.warning("the cancelled run had no time for all of its reports; `skillvigil report` makes them")
