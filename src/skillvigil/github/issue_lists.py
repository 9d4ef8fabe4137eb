"""The policy for issues that list skills: one for each shared host or file, and one for untested skills."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from skillvigil.github import issue_policy
from skillvigil.github.issue_changes import (
    IssueChange,
    PublishedRun,
    SkillList,
    only_open,
    open_or_reopen,
    record_pass,
    restart_passes,
    update_open,
)
from skillvigil.github.issue_markers import IssueMarker, ListedSkill
from skillvigil.github.issue_matching import Absence, FiledIssue, IssueMatches, SkillFinder
from skillvigil.github.issue_policy import MIN_SHARING, Cause, is_older_than_marker, pair_of, proves_broken
from skillvigil.records.assemble_results import CaseKey, iter_cases
from skillvigil.records.formats import CaseRecord, SkillRecord
from skillvigil.records.past_runs import is_chosen_skip

MAX_OWNERS = 20

Cases = Mapping[CaseKey, CaseRecord]
IsSettled = Callable[[CaseRecord], bool]  # whether a listed case leaves the list


def decide_for_shared_causes(
    published: PublishedRun, matches: IssueMatches, left_out: Collection[CaseKey]
) -> tuple[list[IssueChange], set[CaseKey]]:
    """Also returns the failures that these issues stand for. The cases in `left_out` join no list."""
    failures: defaultdict[Cause, dict[CaseKey, CaseRecord]] = defaultdict(dict)
    for key, case in iter_cases(published.record):
        if cause := issue_policy.cause_of(case):
            failures[cause][key] = case
    changes: list[IssueChange] = []
    grouped: set[CaseKey] = set()
    for cause in sorted(failures.keys() | matches.shared.keys()):
        filed, failing = matches.shared.get(cause, []), failures[cause]
        owned = {key: f for key, case in failing.items() if (f := _own_issue(matches, key, case))}
        free = {key: case for key, case in failing.items() if key not in owned and key not in left_out}
        if any(is_older_than_marker(published.run, f.mark) for f in filed):
            grouped.update(free)
            continue
        is_settled = partial(_settled_for_cause, cause)
        dismissals, muted = _follow_dismissed(published, matches.finder, filed, is_settled, free)
        free = {key: case for key, case in free.items() if key not in muted}
        is_shared = len({path for path, _, _ in failing}) >= MIN_SHARING
        may_open = is_shared and any(not case.pending for case in free.values())
        may_join = only_open(filed) and any(not case.pending for case in failing.values())
        if not (may_open or may_join):
            free = {}
        grouped.update(muted, free)
        mark = IssueMarker(kind=cause[0], scope=published.scope, path="", name=cause[1], symptom=cause[0])
        subject = SkillList(tuple(sorted({f.issue.number for f in owned.values() if f.issue.is_open})))
        changes += dismissals
        changes += _update_list(published, matches.finder, mark, subject, filed, free, is_settled)
    return changes, grouped


def decide_for_untested(
    published: PublishedRun, matches: IssueMatches, covered: Collection[CaseKey]
) -> Iterator[IssueChange]:
    """`covered` are the cases that another issue stands for."""
    filed, finder = matches.untested, matches.finder
    if any(is_older_than_marker(published.run, f.mark) for f in filed):
        return
    due = {
        key: case
        for key, case in iter_cases(published.record)
        if case.history and case.history.inconclusive_since and key not in covered
        if not (_needs_no_listing(case) or is_chosen_skip(case) or proves_broken(case))
    }
    dismissals, muted = _follow_dismissed(published, finder, filed, lambda mark: _needs_no_listing, due)
    yield from dismissals
    due = {key: case for key, case in due.items() if key not in muted}
    mark = IssueMarker(kind="untested", scope=published.scope, path="", name="untested", symptom="untested")
    yield from _update_list(published, finder, mark, SkillList(), filed, due, lambda mark: _needs_no_listing)


def _own_issue(matches: IssueMatches, key: CaseKey, case: CaseRecord) -> FiledIssue | None:
    """The skill's own issue that already deals with this failure, whether it is open or dismissed."""
    for filed in matches.by_path.get(key[0], ()):
        names_it = not filed.mark.pairs or pair_of(case) in filed.mark.pairs
        if (filed.issue.is_open and names_it) or (filed.is_muted and filed.mark.symptom == case.symptom):
            return filed
    return None


def _settled_for_cause(cause: Cause, mark: IssueMarker) -> IsSettled:
    """A case leaves the list when it passes, or fails for another reason and so gets another issue."""
    passed = issue_policy.passed_since(mark)
    return lambda case: passed(case) or (_is_reported(case) and issue_policy.cause_of(case) != cause)


def _is_reported(case: CaseRecord) -> bool:
    return proves_broken(case) and not case.pending


def _needs_no_listing(case: CaseRecord) -> bool:
    """A budget skips other cases in each run, so it is no decision about this one."""
    left_out = is_chosen_skip(case) and case.skip_kind != "budget"
    return case.status == "pass" or _is_reported(case) or left_out


def _update_list(
    published: PublishedRun,
    finder: SkillFinder,
    mark: IssueMarker,
    subject: SkillList,
    filed: Sequence[FiledIssue],
    cases: Cases,
    is_settled: Callable[[IssueMarker], IsSettled],
) -> Iterator[IssueChange]:
    """Adds `cases` to the open issue or to a new one, drops settled skills, and closes an empty list."""
    kept = next(iter(only_open(filed)), None)
    earlier = [s for f in only_open(filed) for s in _remaining(published, finder, f.mark, is_settled(f.mark))]
    mark = replace(mark, skills=_add_cases(published, finder, earlier, cases))
    present = _present(finder, mark.skills)
    # Owners stay named once they are, because naming them anew would notify them again.
    owners = [*(kept.mark.owners if kept else ()), *(owner for skill in present for owner in skill.owners)]
    mark = replace(mark, owners=tuple(dict.fromkeys(owners))[:MAX_OWNERS])
    if not kept:
        if cases:
            yield open_or_reopen(published, mark, subject, filed, () if mark.kind == "untested" else present)
    elif not mark.skills:
        for f in only_open(filed):
            yield from _close_list(published, finder, f)
    elif kept.mark.passes and not cases:
        yield from restart_passes(kept, present)
    elif cases or mark.skills != kept.mark.skills:
        was_listed = {skill.path for skill in earlier}
        joined = not kept.mark.shortened and any(path not in was_listed for path, _, _ in cases)
        for change in update_open(mark, subject, kept, filed):
            yield replace(change, step="extend") if joined and change.filed is kept else change


def _close_list(published: PublishedRun, finder: SkillFinder, filed: FiledIssue) -> Iterator[IssueChange]:
    present = _present(finder, filed.mark.skills)
    if not present:
        yield IssueChange("removed", filed.mark, filed)
    elif filed.mark.kind == "untested" or not any(skill.broken for skill in present):
        yield from record_pass(published, filed)
    else:
        yield IssueChange("continued", filed.mark, filed)


def _follow_dismissed(
    published: PublishedRun,
    finder: SkillFinder,
    filed: Iterable[FiledIssue],
    is_settled: Callable[[IssueMarker], IsSettled],
    cases: Cases,
) -> tuple[list[IssueChange], set[CaseKey]]:
    """A dismissed list mutes each of its skills until that one is settled. Also returns the muted `cases`."""
    changes: list[IssueChange] = []
    muted: set[CaseKey] = set()
    for f in (f for f in filed if f.is_muted):
        skills = tuple(_remaining(published, finder, f.mark, is_settled(f.mark)))
        paths = {skill.path for skill in skills}
        own = {key for key in cases if key[0] in paths or (skills and f.mark.shortened)}
        muted |= own
        if not skills:
            changes += record_pass(published, f)
        elif skills != f.mark.skills:
            changes.append(IssueChange("track", replace(f.mark, skills=skills), f))
        elif own:
            changes.append(IssueChange("dismissed", f.mark, f))
    return changes, muted


def _remaining(
    published: PublishedRun, finder: SkillFinder, mark: IssueMarker, is_settled: IsSettled
) -> Iterator[ListedSkill]:
    for listed in mark.skills:
        found = finder.find(listed)
        if found is Absence.NOT_LOOKED_FOR:
            yield listed
        elif isinstance(found, SkillRecord):
            pairs = issue_policy.still_awaited(published.run, found, listed, is_settled)
            if pairs is not None:
                yield replace(listed, path=found.path, name=found.name, pairs=pairs)


def _add_cases(
    published: PublishedRun, finder: SkillFinder, earlier: Iterable[ListedSkill], cases: Cases
) -> tuple[ListedSkill, ...]:
    run, listed = published.run, {skill.path: skill for skill in earlier}
    for (path, _, _), case in cases.items():
        skill, history = finder.by_path[path], case.history
        since = history and (history.inconclusive_since or history.failing_since)
        entry = listed.get(path) or ListedSkill(path=path, name=skill.name, since=since or run.started_at)
        pairs = tuple(sorted({*entry.pairs, pair_of(case)}))
        untested = issue_policy.untested_ids(run, skill, pairs, entry.untested)
        namesake = skill.name in (run.namesakes or ())
        listed[path] = replace(entry, pairs=pairs, untested=untested, namesake=namesake)
    return tuple(listed[path] for path in sorted(listed))


def _present(finder: SkillFinder, listed: Iterable[ListedSkill]) -> list[SkillRecord]:
    return [found for found in map(finder.find, listed) if isinstance(found, SkillRecord)]
