"""Formats the output of `lint` and `review`. To add a format, add it to `FORMATS`."""

import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from skillvigil import __version__
from skillvigil.common.text import escape_for_log, one_line, pluralize, replace_surrogates
from skillvigil.parsing import display_path
from skillvigil.records.findings import Finding, Inspection, ScriptTotals, Severity, SkillFindings
from skillvigil.reports.escaping import workflow_command

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SECURITY_SEVERITY = {"error": "9.0", "warning": "5.0"}  # GitHub's critical and medium


def as_text(inspection: Inspection) -> str:
    if inspection.command == "lint":
        lines = [as_line(finding) for finding in inspection.findings]
    else:
        lines = []
        for skill in inspection.skills:
            if skill.findings or len(inspection.skills) == 1:
                lines.append(f"{skill.risk}: {one_line(skill.name)} ({one_line(display_path(skill.folder))})")
                lines += (f"  {as_line(finding)}" for finding in skill.findings)
    return escape_for_log("\n".join([*lines, "", headline(inspection)]) if lines else headline(inspection))


@dataclass(frozen=True, slots=True)
class LintFinding:
    """One entry of `lint --format json`."""

    path: str  # relative to the repository root
    line: int
    rule: str
    severity: Severity
    message: str


def to_entry(root: Path, finding: Finding) -> LintFinding:
    rule = finding.rule
    return LintFinding(_relative(root, finding.file), finding.line, rule.id, rule.severity, _message(finding))


def as_json(inspection: Inspection) -> str:
    def entry(finding: Finding) -> dict[str, Any]:
        return asdict(to_entry(inspection.root, finding))

    def reviewed(skill: SkillFindings) -> dict[str, Any]:
        findings = [
            entry(f) | {"file": _relative(skill.folder, f.file), "reason": f.reason, "evidence": f.evidence}
            for f in skill.findings
        ]
        return {"name": skill.name, "path": skill.path, "risk": skill.risk, "findings": findings}

    if inspection.command == "lint":
        totals = {"scripts": asdict(inspection.scripts)} if inspection.scripts else {}
        return _dumps({"findings": [entry(finding) for finding in inspection.findings], **totals})
    return _dumps({"skills": [reviewed(skill) for skill in inspection.skills]})


def as_github(inspection: Inspection) -> str:
    """Errors first: GitHub shows only a step's first annotations."""
    lines = []
    for finding in sorted(inspection.findings, key=lambda finding: finding.rule.severity):
        location = {"file": _relative(inspection.root, finding.file), "line": finding.line}
        title = f"skillvigil {inspection.command}: {finding.rule.id}"
        lines.append(workflow_command(finding.rule.severity, _message(finding), **location, title=title))
    return "\n".join([*lines, headline(inspection)])


def as_sarif(inspection: Inspection) -> str:
    findings = inspection.findings
    rules = {finding.rule.id: finding.rule for finding in findings}
    rules |= {finding.rule.id: finding.rule for finding in findings if finding.rule.severity == "error"}
    indexes = {name: index for index, name in enumerate(rules)}
    described = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.summary},
            "defaultConfiguration": {"level": rule.severity},
            "properties": {"tags": ["security"], "security-severity": _SECURITY_SEVERITY[rule.severity]}
            if inspection.command == "review"
            else {},
        }
        for rule in rules.values()
    ]
    results = [_sarif_result(finding, indexes[finding.rule.id], inspection.root) for finding in findings]
    run = {
        "tool": {"driver": {"name": "skillvigil", "version": __version__, "rules": described}},
        "automationDetails": {"id": f"skillvigil-{inspection.command}/"},
        "results": results,
    }
    return _dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def _sarif_result(finding: Finding, rule_index: int, root: Path) -> dict[str, Any]:
    file, region = {"uri": quote(_relative(root, finding.file))}, {"startLine": finding.line}
    return {
        "ruleId": finding.rule.id,
        "ruleIndex": rule_index,
        "level": finding.rule.severity,
        # In SARIF, brackets make links.
        "message": {"text": _message(finding).translate({ord(c): f"\\{c}" for c in "\\[]"})},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
    }


def headline(inspection: Inspection) -> str:
    if not inspection.skills:
        return "No skill changed"
    if inspection.command == "lint":
        found = Counter(finding.rule.severity for finding in inspection.findings)
        parts = [pluralize(found["error"], "error"), pluralize(found["warning"], "warning")]
    else:
        parts = [f"{n:,} {risk}" for risk, n in sorted(Counter(s.risk for s in inspection.skills).items())]
    totals = f"{pluralize(len(inspection.skills), 'skill')}: {', '.join(parts)}"
    return f"{totals}; {_describe_scripts(inspection.scripts)}" if inspection.scripts else totals


def _describe_scripts(totals: ScriptTotals) -> str:
    tried = f"{pluralize(totals.tried, 'command')} tried"
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in Counter(totals.not_tried).most_common())
    return f"{tried}, {sum(totals.not_tried.values()):,} not tried ({reasons})" if reasons else tried


def as_line(finding: Finding) -> str:
    location = f"{one_line(display_path(finding.file), 1000)}:{finding.line}"
    return f"{location}: {finding.rule.severity}: {_message(finding)} [{finding.rule.id}]"


def _message(finding: Finding) -> str:
    return one_line(finding.message, 600)


def _relative(base: Path, file: Path) -> str:
    return replace_surrogates(os.path.relpath(file, base))


def _dumps(data: dict[str, Any]) -> str:
    """ASCII JSON with `##[` escaped, because the Actions runner obeys `##[command]` anywhere in a line."""
    return json.dumps(data, indent=1).replace("##[", "##\\u005b")


FORMATS: dict[str, Callable[[Inspection], str]] = {
    "text": as_text,
    "json": as_json,
    "github": as_github,
    "sarif": as_sarif,
}
