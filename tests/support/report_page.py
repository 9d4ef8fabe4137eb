"""Makes `report.html` from a record, and finds the parts of the page."""

from skillvigil.common.domain import Transcript
from skillvigil.records.codec import encode
from skillvigil.records.merge import load_runs
from skillvigil.records.runlog import encode_log
from skillvigil.reports import REPORTS


def stored(repo, record, **transcripts):
    """A run folder made to order. Transcripts are by their folder under `trials/`."""
    repo.write("made/results.json", encode(record))
    for name, events in transcripts.items():
        repo.write(f"made/trials/{name}/run-log.jsonl", encode_log(Transcript(tuple(events))))
    return repo.root / "made"


def rendered(repo, record, kind="html", **transcripts):
    _, render = REPORTS[kind]
    return repo.write(f"../{kind}.html", b"".join(render(load_runs([stored(repo, record, **transcripts)]))))


def names(page):
    return page.locator("#grid .name a")


def focused(page):
    return page.locator(":focus")


def go_back(page, steps=1):
    """`page.go_back()` waits in Firefox for a load that does not come when only the fragment changes."""
    changed = "(steps) => new Promise((done) => { onhashchange = () => done(); history.go(-steps); })"
    page.evaluate(changed, steps)
