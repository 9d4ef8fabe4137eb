import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright
from support.model import ScriptedModel, bash, in_turn, load, relay, steps, verdict
from support.oracle import diff, oracle_skill, reports, shouter
from support.repo import Repo

expect.set_options(timeout=60_000)

# `make test-browsers` adds Firefox.
BROWSERS = os.environ.get("TEST_BROWSERS", "chromium").split()
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


@pytest.fixture(scope="module", params=BROWSERS)
def browser_name(request):
    return request.param


@pytest.fixture(scope="module")
def windows(browser_name):
    """Gives a window with a light or a dark system theme. They are shared, since opening one is slow.

    Playwright keeps an event loop running in this thread, so it must end before other tests start.
    """
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[browser_name])), None)):
        missing = pytest.fail if "TEST_BROWSERS" in os.environ else pytest.skip
        missing(f"needs {browser_name} on PATH; `make {browser_name}` installs Debian's")
    options = {"executable_path": program, "timeout": 180_000}

    @cache
    def chromium():
        return playwright.chromium.launch(args=["--disable-gpu"], **options)

    @cache
    def window(scheme):
        if browser_name == "chromium":
            clipboard = ["clipboard-read", "clipboard-write"]
            context = chromium().new_context(offline=True, color_scheme=scheme, permissions=clipboard)
        else:
            # This channel drives an ordinary Firefox by WebDriver BiDi, which cannot emulate a theme.
            prefs = {
                "layout.css.prefers-color-scheme.content-override": ["dark", "light"].index(scheme),
                "dom.events.testing.asyncClipboard": True,
            }
            firefox = playwright.firefox.launch(channel="moz-firefox", firefox_user_prefs=prefs, **options)
            context = firefox.new_context(offline=True)
        context.new_page()  # the window would close with its last tab
        return context

    with sync_playwright() as playwright:
        yield window


@pytest.fixture
def visit(windows):
    """Opens a file, and fails the test if the page asks for anything, shows a dialog or logs an error."""
    pages, mishaps = [], []

    def open_file(file, fragment="", width=1280, color_scheme="light", scripts=True):
        window = windows(color_scheme)
        page = window.new_page() if scripts else window.browser.new_page(java_script_enabled=False)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.set_viewport_size({"width": width, "height": 720})
        url = file.resolve().as_uri()
        page.on("request", lambda request: request.url.startswith(url) or mishaps.append(request.url))
        page.on("console", lambda message: message.type == "error" and mishaps.append(message.text))
        page.on("pageerror", lambda error: mishaps.append(error.stack))
        page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
        page.goto(url + fragment)
        return page

    yield open_file
    for page in pages:
        page.evaluate("localStorage.clear()")
        page.close()
    assert mishaps == []


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """The second of two runs, with two agents and every status."""
    model = ScriptedModel()
    repo = Repo(tmp_path_factory.mktemp("mixed"), model)
    finds = [{"id": "finds", "checks": [{"type": "output", "contains": "06236"}]}]
    repo.skill("address", cases=finds)
    repo.skill("zipcode", cases=finds)
    state = ("--state", repo.base / "state", "--confirm", 1)
    repo.run(*state)

    repo.skill("zipcode", """echo looking up; python3 -c 'print({"zip": 1}["code"])'""")
    repo.skill(
        "forecast", "echo Seoul; echo 'rain: 140%'", [{"id": "seoul", "expect": ["A chance of rain."]}]
    )
    repo.skill("moody", "echo heads", [{"id": "toss", "prompt": "Toss it.", "expect": "A side."}])
    repo.skill("lost", cases=[{"id": "gone", "files": ["gone.csv"], "expect": "Anything."}])
    repo.skill("phone")
    shouter(repo)
    oracle_skill(repo, reports(diff(expected="HELLO BIG WORLD", actual="HELLO SMALL WORLD")))
    lazy = {"type": "command", "command": "echo 'It may be 06236, or not. rain: 140%'"}
    repo.settings(agents={"lazy": lazy}, skills={"phone": {"skip": "needs a phone"}})
    model.agent = steps(load(), bash('"$SKILL_DIR/scripts/run.sh"'), relay)
    wrong = verdict("fail", "rain: 140%", reason="No chance is above 100%.")
    moods = in_turn(verdict("fail", "heads"), verdict())
    model.judge = lambda asked: (
        wrong if "chance of rain" in asked.text else moods if "heads" in asked.text else verdict()
    )(asked)
    run = repo.run(*state, "--agent", "builtin", "--agent", "lazy")
    model.close()
    return run


@pytest.fixture
def report(windows, mixed):
    return mixed.out / "report.html"
