"""The file in which the lint step hands its result to the step that has the keys."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from skillvigil.common.errors import InputError
from skillvigil.records.codec import read_record
from skillvigil.records.findings import Inspection


@dataclass(frozen=True, slots=True)
class LintReport:
    inspection: Inspection | None = None
    problem: str = ""  # why no script was started


def failed_report(fault: str) -> LintReport:
    return LintReport(problem=f"The lint step failed, so no script was checked: {fault}")


def write_report(report: LintReport, folder: Path) -> str:
    """Returns the file's path. It is a new one each time, since a job may use the Action twice."""
    with tempfile.NamedTemporaryFile(
        "w", dir=folder, prefix="skillvigil-lint-", suffix=".json", delete=False
    ) as file:
        json.dump(asdict(report), file, default=str)  # pydantic refuses file names that are not UTF-8
    return file.name


def take_report(file: str) -> LintReport:
    """Reads the file and removes it."""
    if not file:
        return failed_report("it left no result")
    try:
        return read_record(LintReport, Path(file))
    except InputError as error:
        return failed_report(str(error))
    finally:
        Path(file).unlink(missing_ok=True)
