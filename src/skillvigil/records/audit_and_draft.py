"""The results of `audit` and `draft`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillvigil.common.domain import Usage
from skillvigil.common.errors import Exit

MutantKind = Literal["exit-1", "no-output", "wrong-values", "missing-file", "no-skill"]


@dataclass(frozen=True, slots=True)
class ExperimentSummary:
    trials: int
    usage: Usage
    interrupted: bool
    sandbox_warning: str | None
    internal_errors: tuple[str, ...]

    def exit_code(self, *, failed: bool, untested: bool) -> Exit:
        if self.interrupted:
            return Exit.INTERRUPTED
        if self.internal_errors:
            return Exit.INTERNAL
        return Exit.FAILED if failed else Exit.UNTESTED if untested else Exit.OK


@dataclass(frozen=True, slots=True)
class MutantResult:
    kind: MutantKind
    files: tuple[str, ...]  # the mutated files, relative to the skill's folder
    caught_by: tuple[str, ...] = ()
    missed_by: tuple[str, ...] = ()
    problem: str = ""  # why a case could not be graded

    @property
    def status(self) -> Literal["caught", "missed", "untested"]:
        return "caught" if self.caught_by else "untested" if self.problem else "missed"


@dataclass(frozen=True, slots=True)
class AuditedCase:
    id: str
    left_out: str = ""  # why it was excluded
    smoke: bool = False
    negative: bool = False
    ran_a_script: bool = False
    sample: str = ""  # a line that its script printed


@dataclass(frozen=True, slots=True)
class AuditedSkill:
    name: str
    path: str
    cases: tuple[AuditedCase, ...] = ()
    mutants: tuple[MutantResult, ...] = ()
    unused_scripts: tuple[str, ...] = ()  # named in SKILL.md, but run by no audited case
    skip: str = ""  # why it was deliberately skipped
    problem: str = ""  # why it could not be audited


@dataclass(frozen=True, slots=True)
class Audit:
    skills: tuple[AuditedSkill, ...]
    ending: ExperimentSummary

    @property
    def exit_code(self) -> Exit:
        seen = {mutant.status for skill in self.skills for mutant in skill.mutants}
        tested_nothing = bool(self.skills) and not seen
        untested = tested_nothing or "untested" in seen or any(skill.problem for skill in self.skills)
        return self.ending.exit_code(failed="missed" in seen, untested=untested)


@dataclass(frozen=True, slots=True)
class DraftedSkill:
    name: str
    file: Path | None = None  # if one was written
    kept: tuple[str, ...] = ()
    dropped: tuple[tuple[str, str], ...] = ()  # pairs of case id and reason
    skip: str = ""
    problem: str = ""
    faults: tuple[tuple[str, str], ...] = ()  # the kept cases that fail because of the skill, and why
    unused_scripts: tuple[str, ...] = ()  # that no case runs yet


@dataclass(frozen=True, slots=True)
class Drafts:
    skills: tuple[DraftedSkill, ...]
    ending: ExperimentSummary

    @property
    def exit_code(self) -> Exit:
        kept_none = any(not (skill.file or skill.skip or skill.problem) for skill in self.skills)
        failed = kept_none or any(skill.faults for skill in self.skills)
        return self.ending.exit_code(failed=failed, untested=any(skill.problem for skill in self.skills))
