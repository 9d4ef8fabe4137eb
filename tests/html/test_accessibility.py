"""axe-core checks the report's views and the status page."""

import os

import pytest
from playwright.sync_api import expect
from support.repo import PROJECT

from skillvigil.records.merge import load_runs
from skillvigil.reports import status_page

AXE = PROJECT / ".tools/axe/node_modules/axe-core/axe.min.js"
VIOLATIONS = """async () => {
  const rules = { "target-size": { enabled: true } };
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, rules });
  return violations.map(({ id, impact, nodes: [first] }) => [impact, id, first.html, first.failureSummary]);
}"""
VIEWS = {"": "Failed", "#skill=skills/zipcode&case=finds&agent=builtin&q=KeyError": "zipcode"}
SCREENS = [("light", 1280), ("dark", 320)]
if "TEST_BROWSERS" in os.environ:  # `make test` has no time for these
    VIEWS |= {"#skill=skills/shout&status=fail": "shout", "#skill=skills/phone&q=skip": "phone"}
    SCREENS += [("dark", 1280), ("light", 320)]

pytestmark = pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed: make axe")


def with_axe(page):
    page.evaluate(f"{AXE.read_text()}; null")
    return page


@pytest.mark.parametrize(("scheme", "width"), SCREENS)
def test_the_report(visit, report, scheme, width):
    page = with_axe(visit(report, width=width, color_scheme=scheme))
    for fragment, heading in VIEWS.items():
        page.evaluate("(fragment) => { location.hash = fragment; }", fragment)
        expect(page.locator("main h2").first).to_have_text(heading)
        assert page.evaluate(VIOLATIONS) == []


@pytest.mark.parametrize(("scheme", "width"), SCREENS)
def test_the_status_page(visit, mixed, tmp_path, scheme, width):
    file = tmp_path / "index.html"
    file.write_bytes(b"".join(status_page.render(load_runs([mixed.out]))))
    page = with_axe(visit(file, width=width, color_scheme=scheme))
    assert page.evaluate(VIOLATIONS) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_checker_can_object(visit, tmp_path):
    (file := tmp_path / "bad.html").write_text("<button></button>")
    assert ["critical", "button-name"] in [found[:2] for found in with_axe(visit(file)).evaluate(VIOLATIONS)]
