"""`manifest.tsv`, `analysis.txt` and `analysis.json`, in the shapes of the original install benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from skillvigil.errors import InputError
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord, TrialSummary
from skillvigil.records.original import COLUMNS, MANIFEST
from skillvigil.records.runlog import RUN_LOG, timestamp
from skillvigil.records.soundness import Finding, examine, read_entries
from skillvigil.reports.wording import entries
from skillvigil.text import for_log, one_line

_EXIT_CODES = {"success": 0, "failed": 1, "timeout": 124}


@dataclass(frozen=True, slots=True)
class _Result:
    """One case with one agent."""

    skill: SkillRecord
    case: CaseRecord
    trial: TrialSummary | None  # the one that shows its outcome
    session: str  # the trial's folder, if there is one
    status: str  # how the agent's run ended, whatever the checks say of it
    checks: list[Finding]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def places(self) -> tuple[str, str, str]:
        return self.session.rpartition("/")[2], self.session, self.session and f"{self.session}/{RUN_LOG}"


def render_files(record: RunRecord, folder: Path) -> dict[str, str]:
    """A skipped case has no row, since these shapes have no word for it."""
    folder = folder.absolute()
    results = [_result(*entry, folder) for entry in entries(record, "pass", "fail", "flaky", "error")]
    skipped = len([*entries(record, "skip")])
    passed = sum(result.passed for result in results)
    analysis = {
        "manifestPath": str(folder / MANIFEST),
        "totalCases": len(results),
        "passedCases": passed,
        "failedCases": len(results) - passed,
        "skippedCases": skipped,
        "results": [_analysed(result) for result in results],
    }
    rows = [COLUMNS, *(_row(record, result) for result in results)]
    summary = f"Summary: pass={passed} fail={len(results) - passed}" + f" skip={skipped}" * bool(skipped)
    lines = [
        *(line for result in results for line in _told(result)),
        "" if results else "No case was run.",
        summary,
    ]
    return {
        MANIFEST: "".join("\t".join(map(_cell, row)) + "\n" for row in rows),
        "analysis.txt": for_log("\n".join(lines)) + "\n",
        "analysis.json": to_json(analysis, indent=1).decode() + "\n",
    }


def _result(skill: SkillRecord, case: CaseRecord, folder: Path) -> _Result:
    failures = [trial for trial in case.trials if trial.status == "fail"]
    trial = case.trials[-1] if case.breach else next(iter(failures or case.trials), None)
    session = (trial.run_folder or folder).absolute() / trial.dir if trial else None
    status, checks = _examined(session) if session else ("failed", [])
    checks += [Finding(c.id, f"the case's {c.type} check", c.passed, c.detail) for c in case.checks]
    blame = f", {case.blame}" if case.blame else ""
    checks.append(
        Finding("status", "the case passes", case.status == "pass", f"{case.status}{blame}: {case.reason}")
    )
    return _Result(skill, case, trial, str(session or ""), status, checks)


def _examined(session: Path) -> tuple[str, list[Finding]]:
    try:
        log = read_entries(session / RUN_LOG)
    except InputError as error:
        return "failed", [Finding("run-log-file", f"{RUN_LOG} can be read", False, str(error))]
    findings = examine(log)
    if log and log[-1].get("timed_out"):
        return "timeout", findings
    return "success" if all(finding.passed for finding in findings) else "failed", findings


def _row(record: RunRecord, result: _Result) -> tuple[object, ...]:
    case, trial = result.case, result.trial
    times = ("", "", 0)
    if trial:
        began, lasted = trial.started_at, trial.duration_sec
        times = (timestamp(began), timestamp(began + lasted), round(lasted))
    return (
        record.run.id,
        case.agent,
        case.id,
        result.status,
        *result.places,
        *times,
        _EXIT_CODES[result.status],
    )


def _cell(value: object) -> str:
    """It stays in its column, and a spreadsheet takes it neither for a formula nor for a quotation."""
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return f"'{text}" if text.startswith(("=", "+", "-", "@", '"')) else text


def _analysed(result: _Result) -> dict[str, object]:
    return {
        "provider": result.case.agent,
        "caseId": result.case.id,
        "skill": result.skill.path,
        "status": result.status,
        **dict(zip(("sessionId", "sessionDir", "logFile"), result.places, strict=True)),
        "checks": result.checks,
        "pass": result.passed,
    }


def _told(result: _Result) -> Iterator[str]:
    names = f"provider={result.case.agent} case={result.case.id} session={result.places[0] or 'N/A'}"
    yield f"[{'PASS' if result.passed else 'FAIL'}] {one_line(f'{names} skill={result.skill.path}', 1000)}"
    for check in result.checks:
        detail = f" ({check.detail})" if check.detail else ""
        yield f"  {'[ok] ' if check.passed else '[bad]'} {one_line(check.check + detail, 600)}"
