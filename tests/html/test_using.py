"""Folds, history, Back, filters, search, phones and paper, on runs that are made to order."""

import re
import unicodedata
from dataclasses import replace
from io import BytesIO

from playwright.sync_api import expect
from pypdf import PdfReader
from support import results
from support.report_page import focused, go_back, names, rendered

from skillvigil.common.domain import Message, Notice, ToolUse
from skillvigil.common.text import cut_middle
from skillvigil.grading.evidence import Host
from skillvigil.records.formats import History, TrialSummary

MAY = "2025-05-01T10:00:00.000Z"


def numbered(many, width=0):
    return "\n".join(f"line {number} {'x' * width}." for number in range(1, many + 1))


def with_logs(case, *folders, **fields):
    trials = (
        TrialSummary(dir=f"trials/{name}", duration_sec=1, status=case.status, **fields) for name in folders
    )
    return replace(case, trials=tuple(trials))


def ran(output):
    return ToolUse("bash", {}, output, command="run.sh")


def test_a_fold_hides_whole_lines_and_counts_them(visit, repo):
    outputs = [numbered(40, 300), cut_middle(numbered(50_000), 32_768), "😀" * 3_000]
    record = results.record({"a": [with_logs(results.case("pass"), "a")]})
    page = visit(rendered(repo, record, a=map(ran, outputs)), "#skill=a")

    def lines_of(output):
        return [line for line in output.inner_text().splitlines() if line and not line.startswith("Show")]

    wide, long, single = page.locator(".step .output").all()
    expect(long.get_by_text("bytes are left out of this page")).to_be_visible()
    for output, whole in ((wide, outputs[0]), (long, numbered(50_000))):
        while (unfold := output.get_by_role("button")).count():
            before, promised = lines_of(output), int(re.sub(r"\D", "", unfold.first.inner_text()))
            assert {line for line in before if "left out" not in line} <= set(whole.split("\n"))
            unfold.first.click()
            assert len(lines_of(output)) == len(before) + promised
    assert lines_of(wide) == outputs[0].split("\n")
    single.get_by_role("button", name="Show 2,440 more characters of this line").click()
    assert single.inner_text() == outputs[2]


def test_what_was_not_tested_reads_as_neither_a_pass_nor_a_failure(visit, repo):
    before = History(statuses=("pass",) * 3, tokens=(9,) * 3)  # as the first release stored it
    since = History(statuses=("pass", "skip", "skip"), tokens=(9, 0, 0), untested_since=MAY)
    cases = {"old": [results.case("error", history=before)], "keyless": [results.case("skip", history=since)]}
    page = visit(rendered(repo, results.record(cases)), "#skill=old")

    expect(page.locator(".charts")).to_contain_text("4 runs: 1 could not be tested, 3 passed")
    row = page.locator("#grid tr", has_text="keyless")
    expect(row).to_contain_text("untested since 2025-05-01")
    expect(row.get_by_role("img")).to_have_accessible_name(re.compile("passed, skipped, skipped$"))
    names(page).last.click()
    expect(page.locator("main .title")).to_contain_text("1 case skipped")
    expect(page.locator(".charts")).to_contain_text("3 runs: 1 passed, 2 skipped")


def test_a_failure_shows_its_host_and_whether_it_is_pending(visit, repo):
    hosts = (Host("api.example.com:443", True), Host("cdn.example.com:443", False))
    case = with_logs(results.case("network-error", host=hosts[0].host, pending=True), "a", hosts=hosts)
    events = [
        Notice("install_guard", {"action": "blocked", "command": "pip install x"}),
        Notice("tools_unreported"),
    ]
    cases = {"a": [case], "b": [results.case("wrong-output", shared_file="lib/fetch.py")]}
    page = visit(rendered(repo, results.record(cases), a=events))

    first, second = page.locator("article").all()
    expect(first).to_contain_text(
        re.compile("api.example.com:443 gave no answer.*only if the next run fails")
    )
    expect(second).to_contain_text("It failed in lib/fetch.py")
    expect(page.locator("#grid .why")).to_have_text(["pending · it gave no code", "it gave no code"])
    page.fill("#search", "cdn.example")
    names(page).click()
    expect(page.locator(".observed li")).to_contain_text(["443 could not be reached", "443 was contacted"])
    expect(page.locator(".step").first).to_have_text("A guarded command was blockedpip install x")
    assert "_" not in page.inner_text(".steps")


def test_back_returns_to_the_same_place_and_a_search_starts_at_the_top(visit, repo):
    record = results.record({f"s{n:03}": "wrong-output" if n < 12 else "pass" for n in range(150)})
    report = rendered(repo, record)
    top = "(node) => Math.round(node.getBoundingClientRect().top)"
    for width, more, link in ((390, "#grid .more", "#grid .name a"), (1280, "main .more", "article h3 a")):
        page = visit(report, width=width)
        page.locator(f"{more}:visible").first.click()
        last = page.locator(link).last
        last.scroll_into_view_if_needed()
        name, place = last.inner_text(), last.evaluate(top)
        last.click()
        expect(page.locator("main h2")).to_have_text(name[:4])
        assert page.evaluate("scrollY") == 0
        go_back(page)
        expect(focused(page)).to_have_text(name)
        assert last.evaluate(top) == place

    names(page).nth(90).click()
    page.fill("#search", "s0")
    expect(names(page).first).to_be_in_viewport()


def test_the_address_alone_decides_the_filters_and_they_add_no_history(visit, repo):
    report = rendered(repo, results.record({"a": "wrong-output", "b": "pass"}))
    page = visit(report, "#skill=b")
    entries = page.evaluate("history.length")
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="fail", exact=True).click()
    page.get_by_role("searchbox").press_sequentially("code")
    page.locator("article h3 a").click()
    expect(page.locator("main h2")).to_have_text("a")
    names(page).click()  # the same case again
    assert page.url.endswith("agent=builtin&q=code&status=fail")
    assert page.evaluate("history.length") == entries + 2

    go_back(page, 2)
    expect(names(page)).to_have_text(["a", "b"])
    assert page.url.endswith("#skill=b")
    page.fill("#search", "nothing")
    page.goto(f"{report.as_uri()}#skill=a")
    expect(names(page)).to_have_text(["a", "b"])
    assert page.url.endswith("#skill=a")


def test_a_cell_opens_a_case_of_its_own_status_under_any_filter(visit, repo, monkeypatch):
    cases = {"x/builtin": "wrong-output", "needle/builtin": "pass", "x/codex": "flaky", "y/codex": "error"}
    record = results.record({"a": cases}, agents=("builtin", "codex"))
    report = rendered(repo, record)
    page = visit(report)
    for fragment, shown in {
        "status=pass": "pass error",
        "q=needle": "pass error",
        "status=flaky": "fail flaky",
    }.items():
        page.goto(f"{report.as_uri()}#{fragment}")
        expect(page.locator("#grid td a")).to_contain_text(shown.split())
        for cell, status in zip(page.locator("#grid td a").all(), shown.split(), strict=True):
            cell.press("Enter")
            expect(page.locator("article h3 .badge")).to_contain_text(status)

    monkeypatch.setattr("skillvigil.reports.html.MAX_CASE_BYTES", 850)  # room for `fail` and `flaky`
    page = visit(rendered(repo, record))
    page.get_by_label("error 1/2: a with codex").click()
    expect(page.locator("main")).to_contain_text("Left out: 2 cases")
    expect(page.locator("article")).to_have_count(0)


def test_search_finds_marks_and_explains(visit, repo):
    decomposed = unicodedata.normalize("NFD", "Café 한글")
    cases = {
        "broken": [with_logs(results.case("wrong-output"), "plain", "deep")],
        "fine": [with_logs(results.case("pass"), "wordy")],
    }
    logs = {
        "plain": [Message("agent", "No code.")],
        "deep": [ran(f"{numbered(100)}\nat the {decomposed} now\n{numbered(100)}")],
        "wordy": [ran(f"curl --fail\n{numbered(5_000)}")],
    }
    page = visit(rendered(repo, results.record(cases), **logs))

    for query, found in {"fail": "broken", '"fail"': "fine", "Passed": "fine", "CAFÉ 한글": "broken"}.items():
        page.fill("#search", query)
        expect(names(page)).to_have_text([found])
    expect(page.locator("#search-remark")).to_contain_text("the middle of long texts")
    expect(page.locator(".excerpt")).to_have_text(f"at the {decomposed} now")
    names(page).click()
    expect(page.locator(".trials [aria-current]")).to_contain_text("Trial 2")
    assert page.locator("main mark.match").all_inner_texts() == decomposed.split()
    page.get_by_role("button", name="Show the next match").click()
    expect(page.locator("mark.current")).to_be_in_viewport()
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("mark.match")).to_have_count(0)


def test_a_phone_names_the_broken_skills_first_and_cuts_no_reason(visit, repo):
    reason = "The answer gives the rain as 140%, which cannot be. " * 8 + "That is all."
    skills = {"a": [results.case("wrong-output", reason=reason)], "b": "timeout"}
    skills |= {f"e{n:02}": "error" for n in range(20)}
    run = {"notes": tuple(f"Note {n}. {reason}" for n in range(5)), "model": "a-long-name " * 40}
    page = visit(rendered(repo, results.record(skills, **run)), width=360)

    for name in "ab":
        expect(page.get_by_role("link", name=re.compile(f"^{name} ?: failed"))).to_be_in_viewport(ratio=1)
    why = page.locator("#grid .why").first
    expect(why).to_have_text(reason)
    assert why.evaluate(
        "(cell) => cell.scrollWidth <= cell.clientWidth && cell.scrollHeight <= cell.clientHeight"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    group = page.locator("li.card.error")
    group.get_by_role("button", name="Show more").click()
    expect(group.get_by_role("link")).to_have_count(20)
    group.get_by_role("link", name="e17").click()
    expect(page.locator("main h2")).to_have_text("e17")


def test_a_small_run_prints_on_a_few_pages(visit, browser_name, repo):
    failed = results.case("wrong-output", output=numbered(400), prompt=numbered(50), diff=numbered(300))
    skills = {f"bad{n}": [with_logs(failed, "long")] for n in range(3)} | {f"ok{n}": "pass" for n in range(9)}
    report = rendered(repo, results.record(skills), long=[ran(numbered(1_000))] * 2)
    scale = 2.54 if browser_name == "firefox" else 1  # Playwright sends it inches for centimetres

    for fragment, texts in {"": ("bad2", "ok8", "more lines"), "#skill=bad0": ("line 1000",)}.items():
        paper = visit(report, fragment).pdf(width=f"{21 * scale}cm", height=f"{29.7 * scale}cm")
        pages = PdfReader(BytesIO(paper)).pages
        assert 590 < pages[0].mediabox.width < 600  # A4, in points
        printed = " ".join(" ".join(page.extract_text() for page in pages).split())
        assert len(pages) <= 4
        assert [text for text in texts if text not in printed] == []
        assert "theme" not in printed and "Show" not in printed
