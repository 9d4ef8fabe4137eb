import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.model import ScriptedModel, bash, in_turn, load, relay, steps, verdict
from support.oracle import diff, oracle_skill, reports, shouter
from support.repo import Repo

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must end before other tests start."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH; `make chromium` installs Debian's")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"], timeout=180_000)


@pytest.fixture(scope="module")
def window(browser):
    """Shared, since opening one costs more than most tests."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    context.new_page()  # the window would close with its last tab
    return context


@pytest.fixture
def visit(browser, window):
    """Opens a file, and fails the test if the page asks for anything, shows a dialog or logs an error."""
    pages, mishaps = [], []

    def open_file(file, fragment="", width=1280, color_scheme="light", scripts=True):
        page = window.new_page() if scripts else browser.new_page(offline=True, java_script_enabled=False)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(color_scheme=color_scheme)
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


@pytest.fixture(scope="module")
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
