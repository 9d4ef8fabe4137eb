"""What every report says in the same words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from operator import eq

from skillvigil.domain import WORST_FIRST, Diff, Status
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord
from skillvigil.text import count, fold, one_line

_COUNTED: dict[Status, str] = {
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
    parts = [f"{counts[status]:,} {_COUNTED[status]}" for status in WORST_FIRST if counts[status]]
    return f"{count(len(record.skills), 'skill')}: {', '.join(parts)}" if parts else "No skill to test"


def circumstances(record: RunRecord) -> str:
    run = record.run
    judged = any(case.verdict for _, case in entries(record))
    parts = [
        f"agent {' + '.join(run.agents)}",
        run.model and f"model {run.model.replace(', ', ' + ')}",
        judged and f"judge {run.judge_model}",
        f"sandbox {run.sandbox}",
        f"{record.usage.total:,} tokens",
        f"{run.duration_sec:.0f} s",
        run.commit and f"commit {run.commit[:12]}",
        run.shard and f"shard {run.shard[0]}/{run.shard[1]}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def notes(record: RunRecord) -> list[str]:
    advisory = sum(case.advisory for _, case in entries(record))
    mark = f"{count(advisory, 'verdict')} of the embedded judge: advisory, never held against a skill."
    probed = sum(case.via == "probe" for _, case in entries(record, "pass"))
    old = sum(case.preexisting for _, case in entries(record))
    marks = {
        mark: advisory,
        f"{count(probed, 'case')} passed by probe, with no model.": probed,
        f"{count(old, 'failure')} from before this change, and so not in the exit code.": old,
    }
    return [*record.run.notes, *(text for text, applies in marks.items() if applies)]


def entries(record: RunRecord, *statuses: Status) -> Iterator[Entry]:
    for skill in record.skills:
        yield from ((skill, case) for case in skill.cases if not statuses or case.status in statuses)


def titles(record: RunRecord) -> dict[str, str]:
    """By its path, what to call each skill: its name, or its path where the name is not its alone."""
    names = Counter(skill.name for skill in record.skills)
    return {skill.path: skill.name if names[skill.name] == 1 else skill.path for skill in record.skills}


def case_title(record: RunRecord, case: CaseRecord) -> str:
    return f"{case.id} with {case.agent}" if len(record.run.agents) > 1 else case.id


def tally(case: CaseRecord) -> str:
    failed = sum(trial.status == "fail" for trial in case.trials)
    return f"failed {failed} of {count(len(case.trials), 'trial')}" if case.trials else "no trial was needed"


def unmet(case: CaseRecord) -> list[str]:
    """What went wrong beyond the case's reason."""
    checks = [f"check {check.id}: {check.detail}" for check in case.checks if not check.passed]
    return checks[1:] + [c.text for c in (case.verdict.criteria if case.verdict else ()) if not c.met]


def diffs(case: CaseRecord, most: int) -> tuple[list[Diff], str]:
    """What its test skills found, a failed check's first; and a line about any that are left out."""
    found = [diff for check in sorted(case.checks, key=lambda check: check.passed) for diff in check.diffs]
    return found[:most], f"and {len(found) - most:,} more, in results.json" if len(found) > most else ""


def diff_lines(case: CaseRecord, most: int) -> list[str]:
    found, rest = diffs(case, most)
    lines = []
    for diff in found:
        lines.append(f"{diff.severity} {diff.type}" + (f" at {diff.location}" if diff.location else ""))
        sides = zip(("expected:", "actual:  "), diff_sides(diff, 300), strict=True)
        lines += (f"  {side} {one_line(text, 300)}" for side, text in sides if text)
    return [*lines, rest] if rest else lines


def diff_sides(diff: Diff, limit: int) -> tuple[str, str]:
    """Expected and actual, so that they still differ once each is folded into a line and cut."""
    expected, actual = diff.expected, diff.actual
    if expected == actual:
        return expected, actual
    if fold(expected) == fold(actual):
        expected, actual = expected.translate(_VISIBLE_SPACES), actual.translate(_VISIBLE_SPACES)
    expected, actual = fold(expected), fold(actual)
    shared = sum(takewhile(bool, map(eq, expected, actual)))
    if shared < limit // 3 or max(len(expected), len(actual)) < limit // 2:
        return expected, actual
    start = shared - limit // 5
    return f"…{expected[start:]}", f"…{actual[start:]}"


def by_reason(chosen: Iterable[Entry]) -> dict[tuple[str, str], list[Entry]]:
    """A dead key is one finding, not a thousand."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for skill, case in chosen:
        groups[case.blame or "", case.reason].append((skill, case))
    return groups


def who(record: RunRecord, names: dict[str, str], group: list[Entry], most: int = 8) -> str:
    """The skills of a group. A case is named where it is not all of its skill."""
    cases = defaultdict(list)
    for skill, case in group:
        cases[skill.path, len(skill.cases)].append(case_title(record, case))
    labels = [
        names[path] if len(ids) == total else f"{names[path]} ({_some(ids, 3)})"
        for (path, total), ids in cases.items()
    ]
    return _some(labels, most)


def _some(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
