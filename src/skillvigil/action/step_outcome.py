"""The outputs and exit code of the Action's step."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillvigil.common.domain import STATUSES_WORST_FIRST, Status
from skillvigil.common.errors import Exit
from skillvigil.common.text import one_line
from skillvigil.records.formats import RunRecord
from skillvigil.records.run_folder import REPORT

_TOLERATED = {"error": (), "fail": (Exit.UNTESTED,), "never": (Exit.FAILED, Exit.UNTESTED)}
_MAX_OUTPUT_LENGTH = 200_000  # a job's outputs may hold 1 MB, counted in UTF-16


@dataclass(frozen=True, slots=True, kw_only=True)
class StepOutcome:
    status: Status = "skip"
    code: int = Exit.OK
    fatal: bool = False  # the Action itself failed, so the step fails whatever `fail-on` says
    has_work: bool = False
    failed_skills: Sequence[str] = ()
    results_file: Path | None = None
    run_dir: Path | None = None
    status_dir: Path | None = None
    matrix: Mapping[str, Sequence[Mapping[str, str]]] = field(default_factory=lambda: {"include": []})
    repairs: Sequence[Mapping[str, str]] = ()
    split: str = ""
    artifact_prefix: str = ""
    changed_since: str = ""
    keep_state: bool = False

    def with_results(self, record: RunRecord, file: Path) -> "StepOutcome":
        statuses = {self.status, *record.counts}
        if record.exit_code == Exit.UNTESTED:
            statuses.add("error")
        return replace(
            self,
            status=next(status for status in STATUSES_WORST_FIRST if status in statuses),
            code=self.code or record.exit_code,
            has_work=bool(record.skills),
            failed_skills=[skill.name for skill in record.skills if skill.status == "fail"],
            results_file=file,
        )

    def incomplete(self) -> "StepOutcome":
        """Something could not be tested. Apply it last, since it must not hide a failure."""
        status: Status = "fail" if self.status == "fail" else "error"
        return replace(self, status=status, code=self.code or Exit.UNTESTED)

    def aborted(self, code: int) -> "StepOutcome":
        return replace(self, status="fail" if self.status == "fail" else "error", code=code, fatal=True)

    def step_exit(self, fail_on: str) -> int:
        return Exit.OK if self.code in _TOLERATED[fail_on] and not self.fatal else self.code

    def outputs(self) -> dict[str, str]:
        names = "\n".join(map(one_line, self.failed_skills))
        if len(names) > _MAX_OUTPUT_LENGTH:
            names = names[:_MAX_OUTPUT_LENGTH].rpartition("\n")[0]
        return {
            "status": self.status,
            "exit-code": str(int(self.code)),
            "results-file": str(self.results_file or ""),
            "report-file": str(self.results_file.with_name(REPORT)) if self.results_file else "",
            "status-dir": str(self.status_dir or ""),
            "run-dir": str(self.run_dir or ""),
            "failed-skills": names,
            "matrix": json.dumps(self.matrix),
            "repairs": json.dumps({"include": self.repairs}) if self.repairs else "",
            "split": self.split,
            "has-work": json.dumps(self.has_work),
            "artifact-prefix": self.artifact_prefix,
            "keep-state": json.dumps(self.keep_state),
            "changed-since": self.changed_since,
        }
