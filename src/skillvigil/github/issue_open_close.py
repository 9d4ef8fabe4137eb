"""The alert policy: which issues to open, update, reopen and close after a run. It does no I/O."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import get_args

from skillvigil.github import issue_lists, issue_policy
from skillvigil.github.issue_changes import (
    CLOSING,
    IssueAction,
    IssueChange,
    PublishedRun,
    only_open,
    open_or_reopen,
    record_pass,
    restart_passes,
    update_open,
)
from skillvigil.github.issue_markers import IssueMarker
from skillvigil.github.issue_matching import FiledIssue, IssueMatches, match_issues
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_outage import Outage, find_outage, is_healthy
from skillvigil.github.issue_policy import is_older_than_marker, pair_of, proves_broken
from skillvigil.records.assemble_results import CaseKey, iter_cases
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord
from skillvigil.records.past_runs import only_the_judge_failed


def decide_changes(
    record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime
) -> list[IssueChange]:
    """`issues` are those that skillvigil filed, open and closed. Each case brings its own history.

    A failure belongs to the first of these that takes it: an outage, its skill's open issue if that names
    the case, the issue of a shared cause, or its skill's issue. The untested issue gets what none covers.
    """
    run = record.run
    matches = match_issues(record, issues, scope, now)
    published = PublishedRun(record, scope, max(now, run.start_time or now))
    outage_is_open = bool(only_open(matches.outages))
    outage = find_outage(record, outage_is_open)
    changes = [] if run.cancelled and outage else [*_decide_for_outage(published, outage, matches.outages)]
    in_outage = _cases_in_outage(record, outage, matches.outages)
    outdated = _cases_with_later_news(record, matches)
    shared, grouped = issue_lists.decide_for_shared_causes(published, matches, in_outage | outdated)
    taken = in_outage | outdated | grouped
    changes += shared
    for skill in record.skills:
        filed = matches.by_path.get(skill.path, [])
        if not any(is_older_than_marker(run, f.mark) for f in filed):
            keys = (((skill.path, *pair_of(case)), case) for case in skill.cases if proves_broken(case))
            failing = [case for key, case in keys if key not in taken]
            changes += _decide_for_skill(published, skill, failing, filed)
    removed = (f for f in only_open(matches.removed) if not is_older_than_marker(run, f.mark))
    changes += (IssueChange("removed", f.mark, f) for f in removed)
    covered = _cases_with_an_issue(record, matches, changes) | outdated
    if outage_is_open or not run.cancelled:
        covered |= in_outage
    changes += issue_lists.decide_for_untested(published, matches, covered)
    changes.sort(key=lambda change: get_args(IssueAction).index(change.step))
    return [
        replace(c, mark=replace(c.mark, time=run.start_time, workflow_run=run.workflow_run)) for c in changes
    ]


def _decide_for_skill(
    published: PublishedRun, skill: SkillRecord, failing: Sequence[CaseRecord], filed: list[FiledIssue]
) -> Iterator[IssueChange]:
    run, muted = published.run, _muted_by_symptom(filed)
    if reportable := [case for case in failing if not case.pending and case.symptom not in muted]:
        mark = _mark_for_skill(published, skill, reportable, only_open(filed))
        yield from _report(published, mark, [case.symptom for case in reportable], skill, filed)
    symptoms = {case.symptom for case in skill.cases if proves_broken(case)}
    for f in filed:
        if (f.issue.is_open and not reportable) or (f.is_muted and f.mark.symptom not in symptoms):
            if issue_policy.still_awaited(run, skill, f.mark, issue_policy.passed_since(f.mark)) is None:
                yield from record_pass(published, f)
            elif f.issue.is_open:
                yield from restart_passes(f, [skill])
    if not reportable and (closed := next((muted[c.symptom] for c in failing if c.symptom in muted), None)):
        yield IssueChange("dismissed", closed.mark, closed)


def _mark_for_skill(
    published: PublishedRun, skill: SkillRecord, failing: Sequence[CaseRecord], filed: Sequence[FiledIssue]
) -> IssueMarker:
    run = published.run
    pairs = set(map(pair_of, failing))
    for earlier in (f.mark for f in filed if f.mark.pairs):
        pairs.update(
            issue_policy.still_awaited(run, skill, earlier, issue_policy.passed_since(earlier)) or ()
        )
    all_must_pass = any(not f.mark.pairs for f in filed) and not run.has_every_case
    in_doubt = all(case.history and case.history.noisy and only_the_judge_failed(case) for case in failing)
    return IssueMarker(
        kind="loose" if issue_policy.is_cases_only(run, skill) else "skill",
        scope=published.scope,
        path=skill.path,
        name=skill.name,
        symptom=failing[0].symptom,
        pairs=() if all_must_pass else tuple(sorted(pairs)),
        untested=issue_policy.untested_ids(run, skill, pairs, filed[0].mark.untested if filed else None),
        namesake=skill.name in (run.namesakes or ()),
        owners=skill.owners,
        hold="noise" if in_doubt else "",
    )


def _decide_for_outage(
    published: PublishedRun, outage: Outage | None, filed: list[FiledIssue]
) -> Iterator[IssueChange]:
    record, run = published.record, published.run
    if any(is_older_than_marker(run, f.mark) for f in filed):
        return
    if not all(issue_policy.covers_path(record, f.mark.path) for f in only_open(filed)):
        return
    if not outage:
        for f in filed if is_healthy(record) else ():
            if issue_policy.covers_path(record, f.mark.path):
                yield from record_pass(published, f)
        return
    muted = _muted_by_symptom(filed)
    if symptoms := [symptom for symptom in outage.symptoms if symptom not in muted]:
        scope = published.scope
        mark = IssueMarker(kind="outage", scope=scope, path=run.path, name="outage", symptom=symptoms[0])
        yield from _report(published, mark, symptoms, outage, filed)
    else:
        closed = muted[outage.symptoms[0]]
        yield IssueChange("dismissed", closed.mark, closed)


def _report(
    published: PublishedRun,
    mark: IssueMarker,
    symptoms: Sequence[str],
    subject: SkillRecord | Outage,
    filed: list[FiledIssue],
) -> Iterator[IssueChange]:
    """Opens, reopens or updates one issue. It keeps its symptom for as long as that still shows."""
    if open_issues := only_open(filed):
        kept = min(open_issues, key=lambda f: (f.mark.symptom not in symptoms, f.issue.number))
        mark = replace(mark, symptom=kept.mark.symptom) if kept.mark.symptom in symptoms else mark
        yield from update_open(mark, subject, kept, filed)
    else:
        failing = [subject] if isinstance(subject, SkillRecord) else []
        yield open_or_reopen(published, mark, subject, filed, failing)


def _muted_by_symptom(filed: Sequence[FiledIssue]) -> dict[str, FiledIssue]:
    """Maps symptoms to dismissed issues, except symptoms that also have an open issue."""
    wanted = {f.mark.symptom for f in only_open(filed)}
    return {f.mark.symptom: f for f in filed if f.is_muted and f.mark.symptom not in wanted}


def _cases_in_outage(record: RunRecord, outage: Outage | None, filed: list[FiledIssue]) -> set[CaseKey]:
    """A run that is too narrow to judge an open outage takes it to go on."""
    ongoing = (f.mark for f in only_open(filed) if not issue_policy.covers_path(record, f.mark.path))
    outages = [*filter(None, [outage]), *(Outage((mark.symptom,), ()) for mark in ongoing)]
    return {key for key, case in iter_cases(record) if any(one.explains(case) for one in outages)}


def _cases_with_later_news(record: RunRecord, matches: IssueMatches) -> set[CaseKey]:
    """The cases of skills that a later run has already reported on, in an issue of any kind."""
    filed = chain(*matches.by_path.values(), *matches.shared.values(), matches.untested)
    later = (f.mark for f in filed if is_older_than_marker(record.run, f.mark))
    found = (matches.finder.find(entry) for mark in later for entry in mark.skills or [mark])
    return {(s.path, *pair_of(case)) for s in found if isinstance(s, SkillRecord) for case in s.cases}


def _cases_with_an_issue(
    record: RunRecord, matches: IssueMatches, changes: Sequence[IssueChange]
) -> set[CaseKey]:
    """The cases that an open issue, of a skill or of a shared cause, waits for after these changes."""
    before = only_open(f for filed in (*matches.by_path.values(), *matches.shared.values()) for f in filed)
    changed = {change.filed.issue.number for change in changes if change.filed}
    marks = [f.mark for f in before if f.issue.number not in changed]
    for change in changes:
        if change.step not in CLOSING and (change.subject or (change.filed and change.filed.issue.is_open)):
            marks.append(change.mark)
    covered: set[CaseKey] = set()
    for entry in (entry for mark in marks if mark.kind != "outage" for entry in mark.skills or [mark]):
        if isinstance(skill := matches.finder.find(entry), SkillRecord):
            pairs = issue_policy.still_awaited(record.run, skill, entry, lambda case: case.status == "pass")
            covered.update((skill.path, *pair) for pair in pairs or entry.pairs or map(pair_of, skill.cases))
    return covered
