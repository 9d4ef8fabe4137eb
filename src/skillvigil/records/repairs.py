"""The format of `repair.json`, which carries a repair to the job that publishes it.

It holds whole files and no patch, so it cannot express a rename, a link or a submodule.
"""

from dataclasses import dataclass
from pathlib import Path

from skillvigil.common.errors import LimitError
from skillvigil.parsing import display_path
from skillvigil.records.codec import read_record
from skillvigil.records.formats import FORMAT, CaseRecord

REPAIR_FILE = "repair.json"
MAX_REPAIR_FILE = 32 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class CaseComparison:
    id: str
    agent: str
    before: str
    after: str | None
    reason: str  # why it did not pass before

    @classmethod
    def of(cls, case: CaseRecord, after: str | None) -> "CaseComparison":
        return cls(case.id, case.agent, case.status, after, "" if case.status == "pass" else case.reason)


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str  # relative to the skill's folder
    before: str | None  # None for a new file
    after: str | None  # None for a deleted file
    executable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class RepairRecord:
    format: int = FORMAT
    skill: str
    path: str  # the skill's folder, relative to the repository root
    stop: str
    reason: str
    cases: tuple[CaseComparison, ...] = ()
    changes: tuple[FileChange, ...] = ()  # only if every failing case was fixed
    explanation: str = ""
    notes: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()  # why earlier patches were discarded


def find_repairs(folder: Path) -> list[Path]:
    """`folder` is the output folder of `repair`, or a folder of them such as downloaded artifacts."""
    return sorted(file for pattern in (REPAIR_FILE, f"*/{REPAIR_FILE}") for file in folder.glob(pattern))


def read_repair(file: Path) -> RepairRecord:
    if file.is_file() and file.stat().st_size > MAX_REPAIR_FILE:
        raise LimitError(display_path(file), f"is larger than the limit of {MAX_REPAIR_FILE >> 20} MiB")
    return read_record(RepairRecord, file)
