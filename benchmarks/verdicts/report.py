"""The tables of the verdict benchmark, and its list of wrong rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from labels import Mark, Result, Row, label


@dataclass(frozen=True)
class Measured:
    row: Row
    result: Result
    mark: Mark
    reason: str
    folder: Path

    @property
    def facts_alone(self) -> bool:
        return label(self.row).facts_alone


def report(measured: list[Measured]) -> Iterator[str]:
    for title, facts_alone in (("The facts alone decide", True), ("The facts alone do not decide", False)):
        part = [one for one in measured if one.facts_alone == facts_alone]
        yield f"## {title}\n"
        yield from _table("agent", part, _agent)
        yield from _table("fault", part, lambda row: row.variant.kind)
        for one in sorted(part, key=lambda one: (one.mark, one.row.id)):
            if one.mark.is_wrong:
                yield _wrong_row(one)
        yield ""


def _agent(row: Row) -> str:
    return row.agent if row.runner == "full" else f"{row.agent}, requirement missing"


def _table(heading: str, measured: list[Measured], group: Callable[[Row], str]) -> Iterator[str]:
    groups = defaultdict(Counter)
    for one in measured:
        groups[group(one.row)][one.mark] += 1
    yield f"| {heading} | verdicts | {' | '.join(Mark)} |"
    yield "|---" * (len(Mark) + 2) + "|"
    for name, marks in (*sorted(groups.items()), ("all", sum(groups.values(), Counter()))):
        yield f"| {name} | {marks.total()} | {' | '.join(str(marks[mark]) for mark in Mark)} |"
    yield ""


def _wrong_row(one: Measured) -> str:
    wanted = label(one.row)
    allowed = " or ".join(sorted(map(_words, wanted.allowed)))
    if one.mark is Mark.UNMARKED_PASS:
        allowed += ' with "ran": false for every script'
    return (
        f"- {one.mark}: {one.row.id} is {_words(one.result)}; expected {allowed}, since {wanted.why}. "
        f"Reason given: {' '.join(one.reason.split())[:200]} ({one.row.variant.name} in {one.folder})"
    )


def _words(result: Result) -> str:
    status, blame = result
    return f"{status} ({blame})" if blame else status
