import re

import pytest
from support.repo import PROJECT

from skillvigil.lint import rules
from skillvigil.records.findings import Rule
from skillvigil.review import collect_files, rules, scan_file

_SINGLE = [
    rule
    for module in (collect_files, scan_file, rules)
    for rule in vars(module).values()
    if isinstance(rule, Rule)
]


@pytest.mark.parametrize(("page", "rules"), [("lint", rules.RULES), ("review", [*rules.RULES, *_SINGLE])])
def test_the_manual_lists_each_rule_under_its_severity(page, rules):
    sections = (PROJECT / "docs" / f"{page}.md").read_text().split("\n## ")
    for severity in ("error", "warning"):
        (section,) = (text for text in sections if text.lower().startswith(f"{severity}s\n"))
        listed = set(re.findall(r"(?m)^\| `([\w-]+)`", section))
        known = {rule.id for rule in rules if rule.severity == severity}
        # The generated reference has every rule of `lint`, so a new one needs no row here.
        assert listed and (listed <= known if page == "lint" else listed == known)
