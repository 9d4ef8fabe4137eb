"""Runs that are hostile, merged, killed, damaged or huge."""

import json
import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from support import results
from support.model import bash, relay, steps, verdict
from support.oracle import diff, oracle_skill, reports
from support.report_page import focused, names, stored

from skillvigil.common.domain import Message, ToolUse
from skillvigil.common.text import collapse_spaces, printable
from skillvigil.records.formats import TrialSummary
from skillvigil.reports.html.quotes import locate

MARKUP = (
    "</script><script>alert(1)</script><!--<script></noscript></title>"
    "\"'><img src=x onerror=alert(2)> <a href=javascript:alert(3)>x</a> $script &amp;"
)
HIDDEN = "\x00\u202e\u2066\x1b[2J"


def printed(repo, *folders):
    done = repo.cli("report", *folders, "--format", "html")
    assert done.code == 0, done.stderr
    return repo.write("../printed.html", done.stdout)


def data(file, name):
    return json.loads(re.search(rf'id="{name}-data">(.*?)</script>', file.read_text(), re.DOTALL)[1])


def test_untrusted_text_stays_text(visit, browser_name, repo, model):
    check = {"type": "skill_eval", "skill": "shout-test"}
    cases = [
        {"id": f"{MARKUP}#&case=%", "prompt": MARKUP, "expect": MARKUP},
        {"id": "__proto__", "checks": [check]},
    ]
    folder = "skills/<img src=x onerror=alert(4)>&#"
    repo.skill(json.dumps(MARKUP), 'cat "$SKILL_DIR/page"', cases, body=MARKUP, at=folder)
    repo.write(f"{folder}/page", f"{HIDDEN}{MARKUP}".encode() + b"\xff")
    oracle_skill(repo, reports(diff(location=MARKUP, expected=MARKUP, actual="javascript:alert(5)")))
    model.agent = steps(
        bash(f'"$SKILL_DIR/scripts/run.sh" # {MARKUP}'), lambda a: f"{relay(a)}\ud800{HIDDEN}"
    )
    model.judge = verdict("fail", MARKUP, reason=MARKUP + HIDDEN)
    run = repo.run("--confirm", 0)
    assert [case["status"] for case in run.cases] == ["fail", "fail"]
    report = run.out / "report.html"
    assert not set(HIDDEN[:4]) & set(report.read_text())

    page = visit(report)

    expect(page.locator("#grid .name a")).to_have_text(MARKUP)
    expect(page.locator(".diffs td")).to_have_text([MARKUP, "javascript:alert(5)"])
    page.locator("article h3 a").first.click()
    page.reload()
    expect(page.locator("article h3")).to_contain_text(f"{MARKUP}#&case=%")
    expect(page.locator(".is-user .said")).to_have_text(MARKUP)
    expect(page.locator(".step mark")).to_have_text([MARKUP, MARKUP])
    assert page.locator("img, main script, a:not([href^='#']), [onerror]").count() == 0
    assert not set(HIDDEN[:4]) & set(page.inner_text("body"))
    page.fill("#search", "<img onerror")
    expect(page.locator("#grid .name mark")).to_have_text(["<img", "onerror"])
    assert page.locator("img, [onerror]").count() == 0
    if browser_name == "chromium":  # Firefox's remote protocol stops scripts but still hides `noscript`
        plain = visit(report, scripts=False)
        assert plain.locator("noscript li").inner_text().startswith(MARKUP)
        assert plain.locator("img, a").count() == 0


def test_the_policy_refuses_any_other_script_or_request(windows, repo, model):
    page = windows("light").new_page()
    file = printed(repo, stored(repo, results.record({})))
    file.write_text(
        file.read_text() + f"<script>document.title = 'ran'</script><img src='{model.url}/a.png'>"
    )
    page.add_init_script(
        "refused = []; addEventListener('securitypolicyviolation', (e) => refused.push(e.violatedDirective))"
    )
    page.goto(file.as_uri())
    expect(page.locator("main")).to_contain_text("Nothing was tested")
    assert set(page.evaluate("refused")) == {"script-src-elem", "img-src"}
    assert page.title() == "skillvigil: No skill to test"
    page.close()


def test_shards_that_were_killed_damaged_or_lost(visit, repo):
    for name in "abc":
        repo.skill(name, cases=[{"id": case, "expect": "A code."} for case in ("one", "two")])
    whole, killed = (repo.run("--shard", f"{n}/3") for n in (1, 2))
    (good,), (cut,) = whole.skills, killed.skills
    (whole.out / whole.cases[1]["trials"][0]["dir"] / "run-log.jsonl").write_text("{")
    (killed.out / killed.cases[1]["trials"][0]["dir"] / "trial.json").unlink()
    (killed.out / "results.json").unlink()

    page = visit(printed(repo, whole.out, killed.out))

    errors = page.locator("section", has_text="Could not be tested").locator(".reason")
    expect(errors).to_contain_text(["shard 3/3 left no results", "the run ended before this case"])
    page.goto(f"{page.url}#skill=skills/{cut}&case=one")
    expect(page.locator(".is-agent mark")).to_contain_text("06236")
    expect(page.locator("main")).to_contain_text(f"the whole log is {killed.out.name}/trials/{cut}-one")
    page.goto(page.url.replace(f"{cut}&case=one", f"{good}&case=two"))
    expect(page.locator("main .note")).to_contain_text("run-log.jsonl is damaged")


def test_grade_writes_it_too(repo, model):
    repo.skill()
    run = repo.run("--confirm", 0)
    model.judge = verdict("fail", reason="on second thoughts")
    assert repo.cli("grade", run.out, "--out", "again").code == 1
    assert data(repo.root / "again/report.html", "cases")[0]["reason"] == "on second thoughts"
    assert data(repo.root / "again/report.html", "transcripts")[0]["steps"][-1]["markedBy"] == "judge"


def test_ten_thousand_skills_open_with_the_failure_first_and_say_what_was_left_out(visit, repo):
    passed = results.case("pass", prompt="Find it. " * 100)
    skills = [results.skill(f"s{number}", [passed]) for number in range(9_999)]
    record = results.record([*skills, results.skill("zzz", "wrong-output")])
    report = printed(repo, stored(repo, record, **{"1": [Message("agent", "a KeyError again")]}))
    absent = 10_000 - len(data(report, "cases"))
    assert absent > 0 and report.stat().st_size < 10 * 2**20

    page = visit(report)

    assert page.locator("*").count() < 2_000
    expect(page.locator("#grid .name a").first).to_have_text("zzz")
    expect(page.locator("main .note")).to_contain_text(
        f"{absent:,} cases, in results.json; 9,699 transcripts"
    )
    page.locator("#grid .more", has_text="9,900 not shown").click()
    expect(page.locator("#grid tbody tr")).to_have_count(200)
    page.keyboard.press("End")
    expect(focused(page)).to_have_text("s9998")
    page.keyboard.press("Home")
    expect(focused(page)).to_have_text("zzz")
    page.goto(f"{report.as_uri()}#skill=s5000")
    expect(page.locator("#grid tr[aria-current] th")).to_have_text("s5000")
    expect(page.locator("#grid tr[aria-current]")).to_be_in_viewport()
    assert page.locator("*").count() < 3_000
    page.get_by_role("button", name="Show earlier skills").click()
    expect(names(page)).to_have_count(200)
    page.fill("#search", "keyerror again")
    expect(page.locator("#search-remark")).to_contain_text(f"{absent:,} cases and 9,699 transcripts")
    names(page).first.click()
    expect(page.locator(".step mark.quote")).to_have_text("KeyError")
    for name, note in {"s4000": "It is at trials/1/run-log.jsonl", "s9998": "Left out: 1 case"}.items():
        page.fill("#search", name)
        page.locator("#grid .name a").click()
        expect(page.locator("main .note")).to_contain_text(note)


def test_every_failure_gets_a_transcript_before_any_gets_two(repo):
    trial = TrialSummary(dir="trials/long", duration_sec=1, status="fail")
    failed = replace(results.case("wrong-output"), trials=(trial,) * 3)
    record = results.record(
        [results.skill("a", "pass"), *(results.skill(f"b{n}", [failed]) for n in range(30))]
    )
    events = [ToolUse("bash", {}, "x" * 600 + " KeyError" * (n == 300), command="ls") for n in range(600)]

    report = printed(repo, stored(repo, record, long=events))

    kept = data(report, "transcripts")
    assert [(each["case"], each["trial"]) for each in kept[:31]] == [*((n, 0) for n in range(30)), (0, 1)]
    assert len(kept) < 90 and report.stat().st_size < 12.5 * 2**20
    assert [step.get("steps") or step["text"][1] for step in kept[0]["steps"][250:253]] == [
        50,
        "KeyError",
        49,
    ]


def test_many_agents_fit_a_phone_and_two_cases_of_one_name_keep_their_own_links(visit, repo):
    agents = ("builtin", "claude", "codex", "gemini", "opencode", "copilot")
    cases = {f"same/{agent}": "pass" for agent in agents} | {f"same\u202e/{agents[-1]}": "timeout"}
    record = results.record({"a-skill-with-a-long-name": cases}, agents=agents)
    page = visit(printed(repo, stored(repo, record)), width=390)

    assert page.locator("#grid").evaluate("(grid) => grid.scrollWidth <= grid.clientWidth")
    page.get_by_label("fail 1/2: a-skill-with-a-long-name with copilot").click()
    expect(page.locator("article h3")).to_contain_text("same~")
    page.get_by_label("Cases", exact=True).get_by_role("link", name="pass").click()
    expect(page.get_by_label("Agents").locator("a")).to_contain_text(agents)


TEXT = st.text(" \t\n\r\xa0\u2028\x1c\x00ab😀", max_size=14)


@given(TEXT, TEXT, TEXT, TEXT)
def test_a_quote_is_found_wherever_grading_would_find_it(before, inside, after, other):
    text = before + inside + after
    for quote in (collapse_spaces(printable(inside)), other):
        wanted, parts = collapse_spaces(printable(quote)), locate(quote, text)
        assert bool(parts) == (bool(wanted) and wanted in collapse_spaces(printable(text)))
        if parts:
            assert ("".join(parts), collapse_spaces(parts[1])) == (printable(text), wanted)
