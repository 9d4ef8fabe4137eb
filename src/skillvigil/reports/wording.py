"""Phrases and groupings that all reports share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq

from skillvigil.common.domain import STATUSES_WORST_FIRST, Diff, Status
from skillvigil.common.money import describe_usage
from skillvigil.common.text import collapse_spaces, one_line, pluralize
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord

STATUS_WORDS: dict[Status, str] = {
    "fail": "failed",
    "error": "could not be tested",
    "flaky": "flaky",
    "pass": "passed",
    "skip": "skipped",
}
_VISIBLE_SPACES = str.maketrans(" \t\n\r\u00a0", "·→↵␍⍽")

Entry = tuple[SkillRecord, CaseRecord]


def headline(record: RunRecord) -> str:
    counts = record.counts
    parts = [
        f"{counts[status]:,} {STATUS_WORDS[status]}" for status in STATUSES_WORST_FIRST if counts[status]
    ]
    return f"{pluralize(len(record.skills), 'skill')}: {', '.join(parts)}" if parts else "No skill to test"


def describe_run(record: RunRecord) -> str:
    run = record.run
    judged = any(case.verdict for _, case in entries(record))
    parts = [
        f"agent {' + '.join(run.agents)}",
        run.model and f"model {run.model.replace(', ', ' + ')}",
        judged and f"judge {run.judge_model}",
        f"sandbox {run.sandbox}",
        run.http != "live" and f"http {run.http}",
        describe_usage(record.usage),
        f"{run.duration_sec:.0f} s",
        run.commit and f"commit {run.commit[:12]}",
        run.shard and f"shard {run.shard[0]}/{run.shard[1]}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def notes(record: RunRecord) -> list[str]:
    advisory = sum(case.advisory for _, case in entries(record))
    probed = sum(case.via == "probe" for _, case in entries(record, "pass"))
    old = sum(case.preexisting for _, case in entries(record))
    pending = sum(case.pending for _, case in entries(record))
    counted = [
        (pending, "failure", "pending: a host or a timeout gets an issue only if the next run fails too."),
        (advisory, "verdict", "of the embedded judge: advisory, never held against a skill."),
        (probed, "case", "passed by probe, with no model."),
        (old, "failure", "from before this change, and so not in the exit code."),
    ]
    return [*record.run.notes, *(f"{pluralize(n, noun)} {text}" for n, noun, text in counted if n)]


def entries(record: RunRecord, *statuses: Status) -> Iterator[Entry]:
    for skill in record.skills:
        yield from ((skill, case) for case in skill.cases if not statuses or case.status in statuses)


def display_names(record: RunRecord) -> dict[str, str]:
    """Maps each skill's path to its display name: its name if that is unique, else its path."""
    names = Counter(skill.name for skill in record.skills)
    return {skill.path: skill.name if names[skill.name] == 1 else skill.path for skill in record.skills}


def case_title(record: RunRecord, case: CaseRecord) -> str:
    return f"{case.id} with {case.agent}" if len(record.run.agents) > 1 else case.id


def trial_tally(case: CaseRecord) -> str:
    failed = sum(trial.status == "fail" for trial in case.trials)
    tally = (
        f"failed {failed} of {pluralize(len(case.trials), 'trial')}" if case.trials else "no trial was needed"
    )
    return f"{tally}; pending" if case.pending else tally


def shared_cause(case: CaseRecord) -> str:
    """Where a failure came from, if other skills may fail there too."""
    return f"at {case.host}" if case.host else f"in {case.shared_file}" if case.shared_file else ""


def describe_change(case: CaseRecord) -> list[str]:
    """A sentence on what changed since the case was recorded, and then the details."""
    if not (change := case.change):
        return []
    if change.source == "service":
        lead = f"The service changed. The skill still works on the answers recorded on {change.recorded}."
    else:
        lead = f"The skill changed. It also fails on the answers recorded on {change.recorded}."
    return [lead, *(detail for detail in change.details if detail != case.reason)]


def unmet(case: CaseRecord) -> list[str]:
    """The failed checks and criteria, except the first check, which is the case's reason."""
    checks = [f"check {check.id}: {check.detail}" for check in case.checks if not check.passed]
    return checks[1:] + [c.text for c in (case.verdict.criteria if case.verdict else ()) if not c.met]


def diffs(case: CaseRecord, limit: int) -> tuple[list[Diff], str]:
    """Returns the test skills' diffs, failed checks first, and a line about any that are left out."""
    found = [diff for check in sorted(case.checks, key=lambda check: check.passed) for diff in check.diffs]
    return found[:limit], f"and {len(found) - limit:,} more, in results.json" if len(found) > limit else ""


def diff_lines(case: CaseRecord, limit: int) -> list[str]:
    found, rest = diffs(case, limit)
    lines = []
    for diff in found:
        lines.append(f"{diff.severity} {diff.type}" + (f" at {diff.location}" if diff.location else ""))
        sides = zip(("expected:", "actual:  "), diff_sides(diff, 300), strict=True)
        lines += (f"  {side} {one_line(text, 300)}" for side, text in sides if text)
    return [*lines, rest] if rest else lines


def diff_sides(diff: Diff, limit: int) -> tuple[str, str]:
    """Returns expected and actual, adjusted so that they still differ when shortened to one line."""
    expected, actual = diff.expected, diff.actual
    if expected == actual:
        return expected, actual
    if collapse_spaces(expected) == collapse_spaces(actual):
        expected, actual = expected.translate(_VISIBLE_SPACES), actual.translate(_VISIBLE_SPACES)
    expected, actual = collapse_spaces(expected), collapse_spaces(actual)
    shared = sum(takewhile(bool, map(eq, expected, actual)))
    if shared < limit // 3 or max(len(expected), len(actual)) < limit // 2:
        return expected, actual
    start = shared - limit // 5
    return f"…{expected[start:]}", f"…{actual[start:]}"


def group_by_reason(chosen: Iterable[Entry]) -> dict[tuple[str, str], list[Entry]]:
    """Groups cases by (blame, reason), so that one expired key is reported once."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for skill, case in chosen:
        groups[case.blame or "", case.reason].append((skill, case))
    return groups


def describe_group(record: RunRecord, names: dict[str, str], group: list[Entry], limit: int = 8) -> str:
    """Lists a group's skills, and names the cases of a skill that is only partly in the group."""
    cases = defaultdict(list)
    for skill, case in group:
        cases[skill.path, len(skill.cases)].append(case_title(record, case))
    labels = [
        names[path] if len(ids) == total else f"{names[path]} ({_join_first(ids, 3)})"
        for (path, total), ids in cases.items()
    ]
    return _join_first(labels, limit)


def _join_first(items: list[str], limit: int) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")
