"""What `audit` and `draft` find."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillvigil.domain import Usage
from skillvigil.errors import Exit

Kind = Literal["exit-1", "no-output", "wrong-values", "missing-file", "no-skill"]


@dataclass(frozen=True, slots=True)
class Ending:
    trials: int
    usage: Usage
    interrupted: bool
    unsandboxed: str | None
    own_faults: tuple[str, ...]

    def exit_code(self, *, failed: bool, untested: bool) -> Exit:
        if self.interrupted:
            return Exit.INTERRUPTED
        if self.own_faults:
            return Exit.INTERNAL
        return Exit.FAILED if failed else Exit.UNTESTED if untested else Exit.OK


@dataclass(frozen=True, slots=True)
class MutantResult:
    kind: Kind
    files: tuple[str, ...]  # those that were broken, from the skill's folder
    caught_by: tuple[str, ...] = ()
    missed_by: tuple[str, ...] = ()
    problem: str = ""  # why some case gave no answer

    @property
    def status(self) -> Literal["caught", "missed", "untested"]:
        return "caught" if self.caught_by else "untested" if self.problem else "missed"


@dataclass(frozen=True, slots=True)
class AuditedCase:
    id: str
    left_out: str = ""  # why it does not count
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
    unused_scripts: tuple[str, ...] = ()  # its text names them, and no case that counts runs them
    skip: str = ""  # why it was chosen not to audit it
    problem: str = ""  # why it could not be audited


@dataclass(frozen=True, slots=True)
class Audit:
    skills: tuple[AuditedSkill, ...]
    ending: Ending

    @property
    def exit_code(self) -> Exit:
        seen = {mutant.status for skill in self.skills for mutant in skill.mutants}
        untested = "untested" in seen or any(skill.problem for skill in self.skills)
        return self.ending.exit_code(
            failed="missed" in seen, untested=untested or (bool(self.skills) and not seen)
        )


@dataclass(frozen=True, slots=True)
class DraftedSkill:
    name: str
    file: Path | None = None  # if one was written
    kept: tuple[str, ...] = ()
    dropped: tuple[tuple[str, str], ...] = ()  # each case, and why
    skip: str = ""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Drafts:
    skills: tuple[DraftedSkill, ...]
    ending: Ending

    @property
    def exit_code(self) -> Exit:
        in_vain = any(not (skill.file or skill.skip or skill.problem) for skill in self.skills)
        return self.ending.exit_code(failed=in_vain, untested=any(skill.problem for skill in self.skills))
