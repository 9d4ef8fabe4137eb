"""Writes `manifest.tsv`, `analysis.txt` and `analysis.json` in the original install benchmark's formats."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from skillvigil.common.errors import InputError
from skillvigil.common.text import escape_for_log, one_line
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord, TrialSummary
from skillvigil.records.log_checks import LogCheck, check_log, read_entries
from skillvigil.records.runlog import RUN_LOG, timestamp
from skillvigil.reports.wording import entries

MANIFEST = "manifest.tsv"
COLUMNS = (
    *("timestamp", "provider", "case_id", "status", "session_id", "session_dir", "log_file"),
    *("started_at", "ended_at", "duration_sec", "exit_code"),
)
_EXIT_CODES = {"success": 0, "failed": 1, "timeout": 124}


@dataclass(frozen=True, slots=True)
class _BenchmarkResult:
    skill: SkillRecord
    case: CaseRecord
    trial: TrialSummary | None  # the trial that decided the outcome
    session: str  # the trial's folder, if there is one
    status: str  # how the agent's run ended, regardless of the checks
    checks: list[LogCheck]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def session_fields(self) -> tuple[str, str, str]:
        return self.session.rpartition("/")[2], self.session, self.session and f"{self.session}/{RUN_LOG}"


def render_files(record: RunRecord, folder: Path) -> dict[str, str]:
    """Skipped cases get no row, because these formats have no status for them."""
    folder = folder.absolute()
    results = [_build_result(*entry, folder) for entry in entries(record, "pass", "fail", "flaky", "error")]
    skipped = len([*entries(record, "skip")])
    passed = sum(result.passed for result in results)
    analysis = {
        "manifestPath": str(folder / MANIFEST),
        "totalCases": len(results),
        "passedCases": passed,
        "failedCases": len(results) - passed,
        "skippedCases": skipped,
        "results": [_result_json(result) for result in results],
    }
    rows = [COLUMNS, *(_manifest_row(record, result) for result in results)]
    skips = f" skip={skipped}" if skipped else ""
    lines = [line for result in results for line in _result_lines(result)]
    lines.append("" if results else "No case was run.")
    lines.append(f"Summary: pass={passed} fail={len(results) - passed}{skips}")
    return {
        MANIFEST: "".join("\t".join(map(_escape_cell, row)) + "\n" for row in rows),
        "analysis.txt": escape_for_log("\n".join(lines)) + "\n",
        "analysis.json": to_json(analysis, indent=1).decode() + "\n",
    }


def _build_result(skill: SkillRecord, case: CaseRecord, folder: Path) -> _BenchmarkResult:
    failures = [trial for trial in case.trials if trial.status == "fail"]
    trial = case.trials[-1] if case.breach else next(iter(failures or case.trials), None)
    session = (trial.run_folder or folder).absolute() / trial.dir if trial else None
    status, checks = _check_run_log(session) if session else ("failed", [])
    checks += [LogCheck(c.id, f"the case's {c.type} check", c.passed, c.detail) for c in case.checks]
    blame = f", {case.blame}" if case.blame else ""
    detail = f"{case.status}{blame}: {case.reason}"
    checks.append(LogCheck("status", "the case passes", case.status == "pass", detail))
    return _BenchmarkResult(skill, case, trial, str(session or ""), status, checks)


def _check_run_log(session: Path) -> tuple[str, list[LogCheck]]:
    try:
        log = read_entries(session / RUN_LOG)
    except InputError as error:
        return "failed", [LogCheck("run-log-file", f"{RUN_LOG} can be read", False, str(error))]
    findings = check_log(log)
    if log and log[-1].get("timed_out"):
        return "timeout", findings
    return "success" if all(finding.passed for finding in findings) else "failed", findings


def _manifest_row(record: RunRecord, result: _BenchmarkResult) -> tuple[object, ...]:
    case, trial = result.case, result.trial
    times = ("", "", 0)
    if trial:
        began, lasted = trial.started_at, trial.duration_sec
        times = (timestamp(began), timestamp(began + lasted), round(lasted))
    exit_code = _EXIT_CODES[result.status]
    return record.run.id, case.agent, case.id, result.status, *result.session_fields, *times, exit_code


def _escape_cell(value: object) -> str:
    """Removes tabs and newlines, and escapes text that a spreadsheet would read as a formula or a quote."""
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return f"'{text}" if text.startswith(("=", "+", "-", "@", '"')) else text


def _result_json(result: _BenchmarkResult) -> dict[str, object]:
    return {
        "provider": result.case.agent,
        "caseId": result.case.id,
        "skill": result.skill.path,
        "status": result.status,
        **dict(zip(("sessionId", "sessionDir", "logFile"), result.session_fields, strict=True)),
        "checks": result.checks,
        "pass": result.passed,
    }


def _result_lines(result: _BenchmarkResult) -> Iterator[str]:
    names = f"provider={result.case.agent} case={result.case.id} session={result.session_fields[0] or 'N/A'}"
    yield f"[{'PASS' if result.passed else 'FAIL'}] {one_line(f'{names} skill={result.skill.path}', 1000)}"
    for check in result.checks:
        detail = f" ({check.detail})" if check.detail else ""
        yield f"  {'[ok] ' if check.passed else '[bad]'} {one_line(check.check + detail, 600)}"
