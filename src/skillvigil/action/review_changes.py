"""Reviews a pull request's skills. It reads no settings, since they could exclude the skill in question."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from skillvigil.common.errors import UsageError
from skillvigil.lint.compare import excuse_old_errors
from skillvigil.planning.selection import Selection
from skillvigil.records.findings import Finding, Inspection, SkillFindings, sort_findings
from skillvigil.review.identity import identify_errors
from skillvigil.review.reviewer import review
from skillvigil.skills.checkout import Checkout

_MARK = "\0"  # never in evidence


def review_changes(checkout: Checkout, selection: Selection) -> Inspection:
    """Errors that `selection.against` has too become warnings."""
    inspection = review(checkout.start, selection, config=None)
    if not (selection.against and inspection.failed):
        return inspection
    paths = tuple(skill.path for skill in inspection.skills if skill.has_errors)

    def review_base(path: Path, _names: Collection[str]) -> Inspection:
        try:
            before = review(path, Selection(paths), config=None)
        except UsageError:  # a skill is new, or has moved
            before = review(path, Selection(), config=None)
        return _mark(before, lambda _file: True, unknown="unknown before")

    # The base's copy has today's ignored files, whose errors would all look old. A submodule's count too.
    tracked = {checkout.root / name for name in checkout.git("ls-files", "-z").stdout.split("\0")}
    marked = _mark(inspection, tracked.__contains__, unknown="unknown now")
    return _unmark(excuse_old_errors(marked, checkout, selection.against, review_base))


def _mark(inspection: Inspection, is_comparable: Callable[[Path], bool], unknown: str) -> Inspection:
    """Adds each error's identity to its evidence, which is what gets compared."""

    def mark(skill: SkillFindings) -> SkillFindings:
        errors: dict[Path, list[Finding]] = defaultdict(list)
        findings: list[Finding] = []
        for finding in skill.findings:
            (errors[finding.file] if finding.rule.severity == "error" else findings).append(finding)
        for file, found in errors.items():
            known = identify_errors(file, found) if is_comparable(file) else {}
            for error, identity in (dict.fromkeys(found, unknown) | known).items():
                findings.append(replace(error, evidence=f"{error.evidence}{_MARK}{identity}"))
        return replace(skill, findings=sort_findings(findings))

    return replace(inspection, skills=tuple(map(mark, inspection.skills)))


def _unmark(inspection: Inspection) -> Inspection:
    def unmark(skill: SkillFindings) -> SkillFindings:
        findings = (replace(f, evidence=f.evidence.partition(_MARK)[0]) for f in skill.findings)
        return replace(skill, findings=sort_findings(findings))

    return replace(inspection, skills=tuple(map(unmark, inspection.skills)))
