"""Converts transcripts to the HTML page's JSON, truncated and with the quoted evidence marked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from skillvigil.common.domain import Event, Message, Notice, Transcript
from skillvigil.common.errors import InputError
from skillvigil.records.formats import CaseRecord, TrialRecord, TrialSummary
from skillvigil.records.run_folder import RunFolder
from skillvigil.reports.html.json_values import Json, clip, milliseconds, sparse
from skillvigil.reports.html.plain_words import as_text, describe_notice, reason_text
from skillvigil.reports.html.quotes import find_quotes
from skillvigil.reports.html.results import ListedTrial, deciding_trial, listed_trials
from skillvigil.reports.html.trial_evidence import evidence_json

MAX_PASSING = 300  # reading them slows down every run
_MAX_STEPS = 500
_MAX_TOTAL_TEXT = 256 * 1024  # per transcript
_MAX_STEP_TEXT = 16 * 1024


def by_importance(cases: Sequence[CaseRecord]) -> Iterator[ListedTrial]:
    """Yields trials of non-passing cases first, and each case's deciding trial before any other trial."""
    passed = 0
    for passing, deciding in ((False, True), (False, False), (True, True), (True, False)):
        for number, case in enumerate(cases):
            if (case.status == "pass") != passing:
                continue
            shown = deciding_trial(case)
            for index, (_, trial) in enumerate(listed_trials(case)):
                if (trial is shown) == deciding:
                    passed += passing
                    if passed > MAX_PASSING:
                        return
                    yield ListedTrial(case, trial, {"case": number, "trial": index})


def read(listed: ListedTrial) -> Json:
    trial, record = listed.trial, None
    if trial.run_folder:
        with suppress(InputError):  # show the transcript even without its record
            record = RunFolder(trial.run_folder).read_trial(trial.dir)
    transcript = _transcript_json(listed.case, trial, record)
    return listed.address | sparse(observed=evidence_json(trial, record)) | transcript


def _transcript_json(case: CaseRecord, trial: TrialSummary, record: TrialRecord | None) -> Json:
    if not trial.run_folder:
        return {"unreadable": "is not on this machine"}
    try:
        transcript = RunFolder(trial.run_folder).read_transcript(trial.dir, abridged=True)
    except InputError as error:
        return {"unreadable": clip(error.cause)}
    own: TrialRecord | None = None
    verdict, evidence = case.verdict, case.evidence
    if trial is not deciding_trial(case):
        own = record
        verdict, evidence = (own.verdict, own.outcome.evidence) if own else (None, "")
    quote = verdict.quote if verdict else ""
    # Truncated evidence is located by its first part.
    quotes = {"judge": quote, "evidence": "" if evidence == quote else evidence.partition("\n[... ")[0]}
    ending = transcript.fault.reason if transcript.fault else "timed out" if transcript.timed_out else ""
    reason = own and clip(reason_text(own.outcome.reason, own.checks))
    return sparse(steps=_steps(transcript, quotes), ending=clip(str(ending)), reason=reason)


def _steps(transcript: Transcript, quotes: dict[str, str]) -> list[Json]:
    events = transcript.events
    marked = find_quotes(events, quotes)
    kept = list(range(len(events)))
    if len(kept) > _MAX_STEPS:
        kept = sorted({*kept[: _MAX_STEPS // 2], *list(marked)[:10], *kept[-_MAX_STEPS // 2 :]})
    limit = min(_MAX_STEP_TEXT, _MAX_TOTAL_TEXT // max(1, len(kept)))
    steps: list[Json] = []
    last = -1
    for index in kept:
        if index > last + 1:
            steps.append({"kind": "gap", "steps": index - last - 1})
        step, last = _step_json(events[index], limit), index
        if index in marked:
            by, (before, quote, after) = marked[index]
            half = limit // 2
            step["text"] = clip(before, half), clip(quote, 4000), clip(after, half)
            step["markedBy"] = by
        steps.append(step)
    return steps


def _step_json(event: Event, limit: int) -> Json:
    if isinstance(event, Message):
        return {"kind": "user" if event.role == "user" else "agent", "text": clip(event.text, limit)}
    if isinstance(event, Notice):
        title, text = describe_notice(event)
        return {"kind": "notice", "name": clip(title, 100), "text": clip(text, limit)}
    return sparse(
        kind="skill" if event.skill else "tool" if event.command is None else "command",
        name=clip(str(event.skill or event.tool), 300),
        input=not event.skill
        and clip(as_text(event.args if event.command is None else event.command), limit),
        text=clip(str(event.output), limit),
        failed=bool(event.is_error),
        exit=event.exit_code is not None and clip(str(event.exit_code), 20),
        ms=milliseconds(event.duration_sec) if isinstance(event.duration_sec, int | float) else 0,
    )
