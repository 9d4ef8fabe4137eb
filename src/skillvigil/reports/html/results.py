"""Converts a run, its skills and its cases to the JSON that the HTML page reads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from skillvigil.common.domain import STATUSES_WORST_FIRST, CheckResult, Diff, Status, Usage, Verdict
from skillvigil.common.money import describe_cost, dollars
from skillvigil.common.text import one_line
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord, TrialSummary
from skillvigil.reports import evidence_text, skill_history, statistics_text, wording
from skillvigil.reports.html.json_values import Json, clip, identifier, milliseconds, sparse
from skillvigil.reports.html.plain_words import check_title, reason_text
from skillvigil.reports.html.quotes import locate

# Flaky cases come before errors, because an outage can turn every case into an error.
_PRIORITY: tuple[Status, ...] = ("fail", "flaky", "error", "skip", "pass")
_MAX_LISTED = 100  # checks or criteria per case
_MAX_TRIALS = 30  # per kind and case
_MAX_DIFFS = 50
_MAX_GROUPS = 200
_MAX_TREND = 10


@dataclass(frozen=True, slots=True)
class ListedTrial:
    case: CaseRecord
    trial: TrialSummary
    address: Json  # the indexes of the case and the trial in the page's arrays


def summary(record: RunRecord) -> Json:
    run = record.run
    numbers = {skill.path: number for number, skill in enumerate(record.skills)}
    in_words = replace(run, sandbox=run.sandbox.replace("bwrap", "bubblewrap"))
    changes = islice(evidence_text.changes_not_run(record), _MAX_GROUPS)
    return {
        "started": run.started_at,
        "circumstances": clip(wording.describe_run(replace(record, run=in_words))),
        "notes": [clip(note) for note in wording.notes(record)[:_MAX_LISTED]],
        "changes": [{"skill": numbers[path], "text": clip(text)} for path, text in changes],
        "agents": [clip(agent) for agent in run.agents],
        "statuses": STATUSES_WORST_FIRST,
        "trials": sum(len(all_trials(case)) for _, case in wording.entries(record)),
        "inputTokens": record.usage.input_tokens,
        "outputTokens": record.usage.output_tokens,
        "cachedTokens": record.usage.cached_tokens,
        "cost": describe_cost(record.usage),
        "groups": {status: _groups(record, numbers, status) for status in ("error", "skip")},
    }


def _groups(record: RunRecord, numbers: dict[str, int], status: Status) -> list[Json]:
    groups = sorted(
        wording.group_by_reason(wording.entries(record, status)).items(), key=lambda g: -len(g[1])
    )
    return [
        sparse(
            blame=blame,
            reason=clip(reason_text(why, group[0][1].checks)),
            skills=list(dict.fromkeys(numbers[skill.path] for skill, _ in group)),
            untestedSince=skill_history.untested_since(case for _, case in group),
            cases=len(group),
        )
        for (blame, why), group in groups[:_MAX_GROUPS]
    ]


def skill_rows(record: RunRecord) -> Iterator[Json]:
    """Each row holds all that the grid and its filters need, because its cases may be left out."""
    names = wording.display_names(record)
    gains, triggers = dict(statistics_text.gains(record)), dict(statistics_text.triggers(record))
    for skill in record.skills:
        outcomes = Counter((clip(case.agent), case.status, case.blame) for case in skill.cases)
        trials = [trial for case in skill.cases for trial in all_trials(case)]
        gain, trend = skill.gain, skill_history.skill_trend(skill)
        checks = (check for case in skill.cases for check in case.checks)
        yield sparse(
            name=one_line(names[skill.path], 300),
            path=identifier(skill.path),
            status=skill.status,
            blame=skill.blame,
            reason=skill.status != "pass" and one_line(reason_text(skill.reason, checks), 2000),
            pending=skill_history.is_pending(skill),
            trend=len(trend) > 1 and trend[-_MAX_TREND:],
            untestedSince=skill_history.untested_since(c for c in skill.cases if c.status == skill.status),
            scripts=evidence_text.scripts_ran(skill),
            outcomes=[(*outcome, cases) for outcome, cases in outcomes.items()],
            advisory=any(case.advisory for case in skill.cases),
            ms=milliseconds(sum(case.duration_sec for case in skill.cases)),
            tokens=sum(trial.usage.total for trial in trials),
            cost=_known_cost(sum((trial.usage for trial in trials), Usage())),
            agentTokens=sum(trial.agent_tokens for trial in trials),
            gain=gain and {"text": gains[skill.path], "with": gain.with_skill, "without": gain.without_skill},
            triggering=clip(triggers.get(skill.path, "")),
        )


def _known_cost(usage: Usage) -> str:
    """Empty if nothing is known, which the run's total says once."""
    at_least = "≥ " if usage.cost_usd is None else ""
    return f"{at_least}{dollars(usage.known_cost_usd)}" if usage.known_cost_usd else ""


def worst_first(record: RunRecord) -> list[tuple[int, CaseRecord]]:
    """Returns each case with its skill's index in the record."""
    cases = ((number, case) for number, skill in enumerate(record.skills) for case in skill.cases)
    return sorted(cases, key=lambda entry: (_PRIORITY.index(entry[1].status), entry[1].blame != "skill"))


def all_trials(case: CaseRecord) -> tuple[TrialSummary, ...]:
    return case.trials + case.baseline + case.against + case.recorded


def listed_trials(case: CaseRecord) -> list[tuple[str, TrialSummary]]:
    """Returns the trials to show, with their labels. The deciding trial is always included."""
    kinds = {"Trial": case.trials, "Without the skill": case.baseline, "Earlier revision": case.against}
    kinds["Comparison with the recording"] = case.recorded
    deciding = deciding_trial(case)
    return [
        (f"{kind} {number}", trial)
        for kind, trials in kinds.items()
        for number, trial in enumerate(trials, 1)
        if number <= _MAX_TRIALS or trial is deciding
    ]


def deciding_trial(case: CaseRecord) -> TrialSummary | None:
    """The trial that the case's checks and evidence are from."""
    if case.breach and case.trials:
        return case.trials[-1]
    wanted = "pass" if case.status == "pass" else "fail"
    return next((trial for trial in case.trials if trial.status == wanted), next(iter(case.trials), None))


def case_details(record: RunRecord, cases: Sequence[tuple[int, CaseRecord]]) -> Iterator[Json]:
    merged = len({trial.run_folder for _, case in cases for trial in case.trials}) > 1
    return ({"skill": skill, **_case_json(record.skills[skill], case, merged)} for skill, case in cases)


def _case_json(skill: SkillRecord, case: CaseRecord, merged: bool) -> Json:
    diffs, more_diffs = wording.diffs(case, _MAX_DIFFS)
    deciding = deciding_trial(case)
    checks = sorted(case.checks, key=lambda check: check.passed)
    failed = [check for check in checks if not check.passed]
    return sparse(
        id=identifier(case.id),
        agent=clip(case.agent),
        status=case.status,
        symptom=case.symptom not in ("success", "unknown") and case.symptom,
        blame=case.blame,
        reason=clip(reason_text(case.reason, case.checks)),
        pending=case.pending,
        host=one_line(case.host, 300),
        sharedFile=one_line(case.shared_file, 500),
        change=[clip(line) for line in wording.describe_change(case)[:20]],
        tally=case.status in ("fail", "flaky") and wording.trial_tally(case),
        background=statistics_text.describe_history(case),
        advisory=case.advisory,
        probed=case.via == "probe",
        prompt=clip(case.prompt),
        evidence=clip(evidence_text.evidence_unless_diff(case)),
        edit=clip(case.diff, 8000),
        scripts=evidence_text.scripts_ran_in(skill, case),
        notes=[clip(note) for note in case.notes[:20]],
        command=case.command is not None and _command_json(case),
        rerun=clip(case.rerun),
        checks=[_check_json(check) for check in checks[:_MAX_LISTED]],
        moreChecks=len(checks[_MAX_LISTED:]),
        verdict=case.verdict and _verdict_json(case.verdict),
        diffs=[_diff_json(diff) for diff in diffs],
        moreDiffs=more_diffs,
        # If a test skill found the failure, a successful command's output is not evidence.
        restsOnDiffs=case.exit_code == 0 and bool(failed) and all(check.diffs for check in failed),
        history=case.history and {"statuses": skill_history.case_trend(case), "tokens": case.history.tokens},
        trials=[_trial_json(name, trial, trial is deciding, merged) for name, trial in listed_trials(case)],
        trialCount=len(all_trials(case)),
    )


def _command_json(case: CaseRecord) -> Json:
    marked = locate(evidence_text.evidence_unless_diff(case), case.output)
    output = [clip(part) for part in marked] if marked else clip(case.output)
    return {"text": clip(case.command or ""), "exit": case.exit_code, "output": output}


def _check_json(check: CheckResult) -> Json:
    status = "pass" if check.passed else "error" if check.cannot_run else "fail"
    return sparse(title=clip(check_title(check), 200), status=status, detail=clip(check.detail, 2000))


def _verdict_json(verdict: Verdict) -> Json:
    criteria = [{"text": clip(c.text, 2000), "met": c.met} for c in verdict.criteria[:_MAX_LISTED]]
    return sparse(
        status=verdict.verdict,
        reason=clip(verdict.reason),
        confidence=f"{verdict.confidence:.0%}",
        quote=clip(verdict.quote),
        criteria=criteria,
    )


def _diff_json(diff: Diff) -> Json:
    return sparse(
        severity=diff.severity,
        type=clip(diff.type.replace("_", " "), 200),
        location=clip(diff.location, 500),
        expected=clip(diff.expected),
        actual=clip(diff.actual),
    )


def _trial_json(name: str, trial: TrialSummary, deciding: bool, merged: bool) -> Json:
    return sparse(
        name=name,
        dir=clip(f"{trial.run_folder.name}/{trial.dir}" if merged and trial.run_folder else trial.dir),
        status=trial.status,
        telling=deciding,
        ms=milliseconds(trial.duration_sec),
        tokens=trial.usage.total,
        cost=_known_cost(trial.usage),
        agentTokens=trial.agent_tokens,
    )
