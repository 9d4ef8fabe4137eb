"""What `lint` and `review` find by reading files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Severity = Literal["error", "warning"]
Risk = Literal["safe", "needs-review", "dangerous"]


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
    evidence: str = ""  # the skill's own words

    @property
    def message(self) -> str:
        return f"{self.reason}: {self.evidence}" if self.evidence else self.reason


@dataclass(frozen=True, slots=True)
class Examined:
    """A skill, and what was found in it."""

    name: str
    path: str
    folder: Path
    findings: tuple[Finding, ...]

    @property
    def risk(self) -> Risk:
        if any(finding.rule.severity == "error" for finding in self.findings):
            return "dangerous"
        return "needs-review" if self.findings else "safe"


@dataclass(frozen=True, slots=True)
class Inspection:
    command: Literal["lint", "review"]
    root: Path  # where the paths in reports start
    skills: tuple[Examined, ...]
    notes: tuple[str, ...] = ()  # about the search, not about a skill

    @property
    def findings(self) -> list[Finding]:
        """A file that two skills share is reported once."""
        return list(dict.fromkeys(finding for skill in self.skills for finding in skill.findings))

    @property
    def failed(self) -> bool:
        return any(finding.rule.severity == "error" for finding in self.findings)


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(set(findings), key=lambda f: (f.file, f.line, f.rule.id, f.message)))
