import re

import pytest
from support.repo import PROJECT

from skillvigil.lint import rules as lint_rules
from skillvigil.lint.scripts.rules import SCRIPT_RULES
from skillvigil.records.findings import Rule
from skillvigil.review import collect_files, rules, scan_file

_SINGLE = [
    rule
    for module in (collect_files, scan_file, rules)
    for rule in vars(module).values()
    if isinstance(rule, Rule)
]


@pytest.mark.parametrize("severity", ["error", "warning"])
def test_the_manual_lists_each_review_rule_under_its_severity(severity):
    sections = (PROJECT / "docs/lint.md").read_text().split("\n### ")
    (section,) = (text for text in sections if text.lower().startswith(f"{severity}s\n"))
    listed = set(re.findall(r"(?m)^\| `([\w-]+)`", section))
    assert listed and listed == {rule.id for rule in [*rules.RULES, *_SINGLE] if rule.severity == severity}


def test_the_reference_lists_each_lint_rule_with_its_severity():
    section = (
        (PROJECT / "docs/reference.md").read_text().partition("\n## Lint rules\n")[2].partition("\n## ")[0]
    )
    listed = set(re.findall(r"(?m)^\| `([\w-]+)` \| (\w+) ", section))
    assert listed and listed == {(rule.id, rule.severity) for rule in (*lint_rules.RULES, *SCRIPT_RULES)}
