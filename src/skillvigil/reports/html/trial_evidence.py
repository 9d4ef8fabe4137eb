"""Converts a trial's script runs, hosts, edits, files and notes to the HTML page's JSON."""

from skillvigil.common.text import one_line
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.records.formats import TrialRecord, TrialSummary
from skillvigil.reports.html.json_values import Json, clip, sparse
from skillvigil.reports.html.pictures import is_picture

_MAX_LISTED = 200


def evidence_json(trial: TrialSummary, record: TrialRecord | None) -> Json:
    """`record` is None if its file is missing. Records from the first release have no evidence."""
    evidence = (record and record.evidence) or Evidence()
    unseen, unread = (record.unseen, record.unread) if record else ((), ())
    started = {run.path for run in evidence.runs}
    return sparse(
        runs=[_run_json(run) for run in evidence.runs[:_MAX_LISTED]],
        moreRuns=len(evidence.runs[_MAX_LISTED:]),
        loaded=[one_line(path, 500) for path in evidence.ran or () if path not in started][:_MAX_LISTED],
        guessed=bool(evidence.runs) and evidence.ran is None,
        hosts=[{"host": one_line(h.host, 300), "failed": h.failed} for h in trial.hosts[:_MAX_LISTED]],
        requests=[
            {"text": one_line(f"{r.method} {r.url}", 500), "status": r.status}
            for r in evidence.requests[:_MAX_LISTED]
        ],
        edit=clip(evidence.diff, 8000),
        files=[
            sparse(
                path=one_line(file.path, 500),
                size=file.size,
                kept=file.kept,
                isPicture=is_picture(file),
                unseenByJudge=file.path in unseen,
            )
            for file in trial.files[:_MAX_LISTED]
        ],
        notes=[clip(note) for note in (*evidence.notes, *unread)[:20]],
    )


def _run_json(run: ScriptRun) -> Json:
    return sparse(
        path=one_line(run.path, 500),
        ending=run.ending,
        exit=run.exit_code,
        imported=run.imported,
        edited=run.edited,
        nested=run.nested,
    )
