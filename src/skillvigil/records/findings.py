"""The result types of `lint` and `review`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    severity: Severity
    summary: str


@dataclass(frozen=True, slots=True)
class Finding:
    file: Path
    line: int
    rule: Rule
    reason: str
    evidence: str = ""  # quoted from the skill

    @property
    def message(self) -> str:
        return f"{self.reason}: {self.evidence}" if self.evidence else self.reason

    @property
    def complaint(self) -> str:
        """The reason without its advice."""
        return self.reason.partition("; ")[0]

    def as_warning(self) -> "Finding":
        return replace(self, rule=replace(self.rule, severity="warning"))


@dataclass(frozen=True, slots=True)
class SkillFindings:
    name: str
    path: str
    folder: Path
    findings: tuple[Finding, ...]

    @property
    def has_errors(self) -> bool:
        return any(finding.rule.severity == "error" for finding in self.findings)

    @property
    def risk(self) -> Literal["safe", "needs-review", "dangerous"]:
        if self.has_errors:
            return "dangerous"
        return "needs-review" if self.findings else "safe"


@dataclass(frozen=True, slots=True)
class ScriptTotals:
    tried: int  # each script's `--help`, and each of its commands
    not_tried: dict[str, int]  # by reason


@dataclass(frozen=True, slots=True)
class Inspection:
    command: Literal["lint", "review"]
    root: Path  # paths in reports are relative to this
    skills: tuple[SkillFindings, ...]
    notes: tuple[str, ...] = ()  # warnings about discovery, not about one skill
    scripts: ScriptTotals | None = None  # with `--run-scripts`

    @property
    def findings(self) -> list[Finding]:
        """A file that two skills share is reported once."""
        return list(dict.fromkeys(finding for skill in self.skills for finding in skill.findings))

    @property
    def failed(self) -> bool:
        return any(finding.rule.severity == "error" for finding in self.findings)


def sort_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(set(findings), key=lambda f: (f.file, f.line, f.rule.id, f.message)))
