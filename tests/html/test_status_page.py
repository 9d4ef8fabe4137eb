"""The status page and the badge, which are public."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support import results
from support.repo import PROJECT

from skillvigil.action.status_site import is_full_run
from skillvigil.records.formats import History
from skillvigil.reports import badge, status_page

TODAY = "2026-03-09T10:00:00.000Z"
MAY, JUNE = "2025-05-01T10:00:00.000Z", "2025-06-01T10:00:00.000Z"


def past(statuses, tested=None):
    return History(statuses=tuple(statuses.split()), tokens=(), last_tested_at=tested)


def page_of(skills, **run):
    return b"".join(status_page.render(results.record(skills, started_at=TODAY, **run))).decode()


def rows(page):
    found = re.findall(r'<tr><th scope="row">(.*?)</th><td>(.*?)</td><td>(.*?)</td><td.*?>(.*?)</td>', page)
    return [" | ".join(re.sub("<.*?>", "", cell) for cell in row) for row in found]


def test_each_skill_has_its_status_trend_and_last_test():
    cases = {
        "fine": [results.case("pass", history=past("fail pass pass")), results.case("skip", "other")],
        "replayed": [results.case("pass", via="probe")],
        "blip": [results.case("timeout", pending=True, history=past("pass fail"))],
        "half": [
            results.case("pass", history=past("flaky pass pass", TODAY)),
            results.case("error", "other", history=past("pass error", MAY)),
        ],
        "keyless": [results.case("skip", history=past("pass skip skip", JUNE))],
        "stored-before": [results.case("error", history=past("pass pass"))],
    }
    assert rows(page_of(cases)) == [
        "blip | ✕ failed (not yet confirmed) | ✓✕ | 2026-03-09",
        "half | ! could not be tested | ~✓! | 2025-05-01",
        "stored-before | ! could not be tested | ✓✓! | not on record",
        "fine | ✓ passed | ✕✓✓ | 2026-03-09",
        "replayed | ✓ passed (by replay) | ✓ | 2026-03-09",
        "keyless | – skipped | ✓–– | 2025-06-01",
    ]


def test_without_history_it_claims_no_more_than_this_run():
    page = page_of({"a": "pass", "b": "error", "c": "skip"}, filters=("--skill secret",))
    assert [row.split(" | ")[2:] for row in rows(page)] == [
        ["!", "not on record"],
        ["✓", "2026-03-09"],
        ["–", "not on record"],
    ]
    assert "No earlier run is on record" in page and "only some of the skills" in page


def test_a_name_is_the_only_text_that_is_published():
    texts = ("reason", "evidence", "prompt", "command", "output", "rerun", "diff", "host", "shared_file")
    case = results.case("timeout", "secret/secret", notes=("secret",), **dict.fromkeys(texts, "secret"))
    skills = [results.skill(f"secret/{n}", [case], name="<i>&\u202e\ud800") for n in (1, 2)]
    run = dict.fromkeys(("id", "commit", "ref", "path", "model", "judge_model", "command"), "secret")
    run |= dict.fromkeys(("notes", "filters", "agents"), ("secret",))
    page = page_of(skills, **run)
    assert "secret" not in page + b"".join(badge.render(results.record(skills, **run))).decode()
    assert [row.split(" | ")[0] for row in rows(page)] == ["&lt;i&gt;&amp;", "&lt;i&gt;&amp; (2)"]


@pytest.mark.parametrize(
    ("skills", "started", "texts"),
    [
        ({"a": "pass", "b": "pass", "c": "error"}, TODAY, ["2 passed", "1 untested", "2026-03-09"]),
        ({}, "", ["none"]),
        ({"a": "timeout"}, '"<&\x00', ["1 failed", '"<&']),
    ],
)
def test_the_badge_has_the_counts_and_the_date(skills, started, texts):
    svg = ElementTree.fromstring(b"".join(badge.render(results.record(skills, started_at=started))))
    assert [text.text for text in svg.findall(".//{*}text")] == ["skills", *texts]


def test_only_a_full_run_is_published():
    full = results.record({"a": "pass"}, probe="first")
    partial = ({"filters": ("--skill a",)}, {"shard": (1, 2)}, {"probe": "only"})
    assert is_full_run(full)
    assert not any(is_full_run(replace(full, run=replace(full.run, **run))) for run in partial)


def test_report_prints_both_for_a_run_of_the_released_format(repo):
    run = PROJECT / "tests/fixtures/run-format-1"
    assert rows(repo.cli("report", run, "--format", "status").stdout)[0].startswith("broken | ✕ failed")
    assert "1 failed" in repo.cli("report", run, "--format", "badge").stdout
