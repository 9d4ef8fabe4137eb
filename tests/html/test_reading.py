"""`report.html` in a real browser, as a maintainer reads it."""

import re
import shlex

import pytest
from playwright.sync_api import expect
from support.model import bash, load, relay, steps, verdict
from support.report_page import focused, go_back, names

ZIPCODE = "#skill=skills/zipcode&case=finds&agent=builtin"


def test_the_first_screen_says_what_is_broken_and_how_to_see_it_again(visit, report, mixed):
    page = visit(report)

    expect(page.locator("h1")).to_contain_text("7 skills: 3 failed, 1 could not be tested, 1 flaky")
    card = page.locator("article").first
    rerun = mixed.skills["forecast"]["cases"][0]["rerun"]
    for text in ("forecast / seoul", "No chance is above 100%.", "A chance of rain.", "rain: 140%", rerun):
        expect(card.get_by_text(text)).to_be_in_viewport(ratio=1)
    card.get_by_role("button", name="Copy").click()
    expect(card.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == rerun

    titles = ["Failed", "Could not be tested", "Flaky", "Skipped", "Token cost"]
    assert page.locator("main h2").all_inner_texts() == titles
    assert page.locator("thead").first.inner_text().split() == ["Skill", "builtin", "lazy", "Remarks"]
    rows = {
        row.locator(".name a").inner_text(): [
            link.get_attribute("class").split()[1] for link in row.locator("td a").all()
        ]
        for row in page.locator("#grid tbody tr").all()
    }
    assert list(rows) == ["forecast", "shout", "zipcode", "lost", "moody", "address", "phone"]
    assert rows == {name: list(skill["agents"].values()) for name, skill in mixed.skills.items()}
    total = sum(mixed.tokens)
    expect(page.locator("section", has_text="Token cost")).to_contain_text(f"{total:,} tokens · cost unknown")
    assert "Left out" not in page.inner_text("main")
    assert not re.findall("wrong-output|blame|output-1|content_loss|bwrap", page.inner_text("body"))
    assert str(mixed.out.parent) not in report.read_text()


def test_filters_search_and_links_survive_a_reload(visit, report):
    page = visit(report)
    page.get_by_role("button", name="fail", exact=True).click()
    expect(names(page)).to_have_text(["forecast", "shout", "zipcode"])
    page.get_by_label("Filter by agent").select_option("lazy")
    expect(names(page)).to_have_text(["forecast", "shout"])
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Filter by cause").select_option("case")
    expect(names(page)).to_have_text(["lost"])
    page.get_by_role("button", name="Clear").click()
    # Only the transcript of a passing case has these words.
    page.get_by_role("searchbox").fill("ZIPCODE  may be")
    expect(page.get_by_role("status")).to_have_text("1 of 7 skills")
    names(page).click()
    expect(page.locator("main h3")).to_contain_text("finds with lazy")

    page.reload()

    expect(page.locator("main h3")).to_contain_text("finds with lazy")
    expect(names(page)).to_have_text(["zipcode"])
    go_back(page)
    expect(page.locator("main h2").first).to_have_text("Failed")
    page.get_by_role("searchbox").fill("no such words")
    expect(page.locator("#grid")).to_contain_text("No skill matches.")
    page.goto(f"{report.as_uri()}#skill=gone&case=%")
    expect(page.locator("main")).to_contain_text("that this page does not hold")


def test_a_case_has_its_checks_trials_history_and_diffs(visit, report):
    page = visit(report, ZIPCODE)
    expect(page.locator(".results")).to_contain_text('check 1 (output): fail. the answer lacks "06236"')
    expect(page.locator(".step strong")).to_have_text(["User", "Loaded the skill", "Command", "Agent"])
    expect(page.locator(".is-command mark")).to_have_text("KeyError: 'code'")
    expect(page.locator(".card.fail")).to_contain_text("failing since")
    chart = page.get_by_role("img", name="Runs, the oldest first: passed, 330 tokens; failed, 660 tokens")
    low, high = (bar.bounding_box()["height"] for bar in chart.locator(".column > *").all())
    assert high == pytest.approx(2 * low, abs=1)

    page.get_by_role("link", name="flaky: moody with builtin").click()
    page.get_by_role("link", name="Trial 2").click()
    expect(focused(page)).to_contain_text("Trial 2: pass")
    page.reload()
    expect(page.locator(".trials [aria-current]")).to_contain_text("Trial 2")
    expect(page.locator(".is-agent")).to_contain_text("holds the judge's quote")

    names(page).get_by_text("shout").click()
    expect(page.locator("del, ins")).to_have_text(["BIG", "SMALL"])
    expect(page.locator(".card dt")).not_to_contain_text(["Proof"])
    expected, actual = (cell.bounding_box() for cell in page.locator(".diffs td").all())
    assert expected["y"] == actual["y"] and expected["x"] + expected["width"] <= actual["x"] + 1


def test_the_keyboard_reaches_everything_in_order(visit, report):
    page = visit(report)

    def after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return focused(page)

    stops = [after("Tab").aria_snapshot().splitlines()[0] for _ in range(12)]
    assert [shlex.split(stop.rstrip(":"))[1:3] for stop in stops] == [
        ["button", "Skip to the findings"],
        ["button", "Dark theme"],
        ["searchbox", "Search skills, cases and transcripts"],
        *(["button", status] for status in ("fail", "error", "flaky", "pass", "skip")),
        ["combobox", "Filter by agent"],
        ["combobox", "Filter by cause"],
        ["link", "forecast"],
        ["link", "forecast / seoul with builtin"],
    ]
    expect(after("/", "Escape")).to_have_text("forecast")
    expect(after("/", "ArrowDown", "End")).to_have_text("phone")
    expect(after("Home", "ArrowRight", "ArrowDown", "ArrowDown")).to_have_accessible_name(
        "fail: zipcode with builtin"
    )
    expect(after("Enter")).to_have_text("zipcode")
    assert page.url.endswith(ZIPCODE)
    expect(after(*["Tab"] * 4)).to_have_text("Show in the transcript")
    expect(after("Enter")).to_have_text("KeyError: 'code'")
    expect(after("Escape", "ArrowRight")).to_have_accessible_name("pass: zipcode with lazy")


def test_the_theme_follows_the_system_until_one_is_chosen(visit, report):
    page = visit(report, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_phone(visit, report):
    page = visit(report, width=320)
    fits = "document.documentElement.scrollWidth <= innerWidth"
    expect(page.get_by_text("No chance is above 100%.").first).to_be_in_viewport()
    assert page.evaluate(fits)
    page.get_by_role("button", name="All skills").click()
    names(page).get_by_text("shout").click()
    expect(page.locator("main h2")).to_have_text("shout")
    expect(page.locator("main h2")).to_be_in_viewport()
    assert page.evaluate(fits)
    page.get_by_role("button", name="All skills").click()
    expect(focused(page)).to_have_text("shout")


def test_the_quote_is_marked_in_the_step_that_holds_it(visit, repo, model):
    quote = "the total is 42 😀"
    # In the middle of an output that the page cuts, with other whitespace, and in colour.
    script = r"seq 20000; printf 'so the\ttotal\r\n  \033[1mis\033[0m 42 😀 now\n'; seq 20000"
    repo.skill(script=script, body=f"Say that {quote}.", cases=[{"prompt": quote, "expect": "A total."}])
    model.agent = steps(load(), bash('cat "$SKILL_DIR/SKILL.md"'), bash("$SKILL_DIR/scripts/run.sh"), "Done.")
    model.judge = verdict("pass", quote)
    run = repo.run()
    assert run.verdict == ("pass", None, 0)

    page = visit(run.out / "report.html", "#skill=skills/zipcode")

    assert page.locator("mark").all_text_contents() == ["the\ttotal\n  is 42 😀"]
    step = page.locator(".step", has=page.locator("mark"))
    expect(step.locator(".input")).to_contain_text("run.sh")
    expect(step).to_contain_text("20000 so the total is 42 😀 now 1")
    page.get_by_role("button", name="Show in the transcript").click()
    expect(page.locator("mark")).to_be_in_viewport()


def test_gain_and_triggering(visit, repo, model, bwrap):
    used = [{"type": "skill_used"}]
    repo.skill(cases=[{"checks": [{"type": "output", "contains": "06236"}]}])
    repo.skill("picked", cases=[{"prompt": "Pick it.", "checks": used}])
    usual, picks = model.agent, steps(load("picked"), relay)
    model.agent = lambda a: picks(a) if a.prompt == "Pick it." else usual(a) if a.skill else "No idea."

    page = visit(repo.run("--baseline").out / "report.html")

    expect(page.locator("main h2").first).to_contain_text("Nothing failed")
    gain = page.locator("section", has_text="Does it help")
    expect(gain.locator(".figure")).to_have_text(["1 of 1", "0 of 1"])
    expect(page.locator("section", has_text="Triggering")).to_contain_text("precision 100%")
    gain.get_by_role("link", name="zipcode").click()
    page.get_by_role("link", name="Without the skill 1").click()
    expect(page.locator(".is-agent")).to_contain_text("No idea.")
