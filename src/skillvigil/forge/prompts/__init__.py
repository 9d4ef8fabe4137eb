"""The prompts, each a file here, and the untrusted material that goes into them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files as resources

from skillvigil.domain import Diff
from skillvigil.forge.files import File, Files
from skillvigil.forge.goldens import Golden
from skillvigil.forge.result import Cycle
from skillvigil.forge.standings import Candidate
from skillvigil.records.formats import CaseRecord
from skillvigil.reports.escaping import block
from skillvigil.text import cut_middle, one_line

_EXAMPLES = 3
_EXAMPLE_BYTES = 4_000
_LISTING_BYTES = 60_000
_CASES = 8
_DIFFS = 12  # of one check
_LOSERS = 4
_MISTAKES = 6  # of one loser


def text(name: str, /, **values: object) -> str:
    return resources(__package__).joinpath(f"{name}.md").read_text(encoding="utf-8").format(**values).strip()


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or "(none)"


def criteria(concrete: Sequence[str]) -> str:
    return bullets(concrete or ["All that the task asks for."])


def listing(files: Files, room: int = _LISTING_BYTES) -> str:
    """SKILL.md and scripts first. What does not fit is named."""
    parts, unshown = [], []
    for path in sorted(files, key=lambda path: (path != "SKILL.md", not path.startswith("scripts/"), path)):
        if room > 200:
            parts.append(_shown(path, files[path], room))
            room -= len(parts[-1])
        else:
            unshown.append(path)
    return "\n\n".join([*parts, *([f"Also: {one_line(', '.join(unshown), 2000)}"] if unshown else [])])


def examples(goldens: Sequence[Golden]) -> str:
    parts = []
    for golden in goldens[:_EXAMPLES]:
        parts += [f"### Example {golden.id}", "Input:", listing(golden.input, _EXAMPLE_BYTES)]
        parts += ["A good output:", listing(golden.good, _EXAMPLE_BYTES)]
        if golden.bad:
            parts.append(f"Bad outputs that must be caught: {one_line(', '.join(golden.bad), 1000)}.")
    return "\n\n".join(parts)


def lessons(losers: Sequence[Candidate], shown: Sequence[Golden]) -> str:
    """Of an unseen golden only the kind of mistake is told, so that it can catch the next memoriser too."""
    known = {golden.id for golden in shown}
    parts = []
    distinct = {loser.score: loser for loser in losers}  # a round may repeat an earlier one's mistakes
    for loser in [*distinct.values()][:_LOSERS]:
        mistakes = []
        for ruling in (ruling for ruling in loser.score.rulings if ruling.mistaken):
            verb = {True: "accepted", False: "rejected", None: "gave no report on"}[ruling.accepted]
            what = "the good output" if ruling.bad is None else f'the bad output "{ruling.bad}"'
            where = (
                f"example {ruling.golden}. {ruling.said}" if ruling.golden in known else "an unseen input."
            )
            mistakes.append(f"It {verb} {what} of {where}".strip())
        said = [*filter(None, [loser.score.out]), *list(dict.fromkeys(mistakes))[:_MISTAKES]]
        parts.append(f"Candidate {loser.name}:\n{bullets(said)}")
    if not losers:
        return ""
    return text("lessons", mistakes="\n\n".join(parts), best=listing(losers[0].files, 12_000) or "(none)")


def diff_line(diff: Diff) -> str:
    values = f"expected: {cut_middle(diff.expected, 500)}; actual: {cut_middle(diff.actual, 500)}"
    return f"{diff.severity} {diff.type} at {diff.location or 'the output'}: {values}"


def failures(cases: Sequence[CaseRecord], with_requests: bool = False) -> str:
    failed = [case for case in cases if case.status != "pass"]
    parts = ["\n\n".join(_failure(case, with_requests)) for case in failed[:_CASES]]
    return "\n\n".join([*parts, *([f"And {len(failed) - _CASES} more."] if len(failed) > _CASES else [])])


def setback(cycle: Cycle, cases: Sequence[CaseRecord]) -> str:
    parts = [
        cycle.rejected and text("setback", why=cycle.rejected, failures=failures(cases)),
        cycle.ignored and text("ignored", paths=", ".join(cycle.ignored)),
    ]
    return "\n\n".join(str(part) for part in parts if part)


def rejected(patches: Mapping[str, str]) -> str:
    parts = (f"Rejected, because {why}\n\n{block(patch, 4000, 'diff')}" for patch, why in patches.items())
    return text("rejected", patches="\n\n".join(parts)) if patches else ""


def _failure(case: CaseRecord, with_request: bool) -> Iterator[str]:
    yield f"### Case {case.id}: {case.status}"
    if with_request:
        yield f"The request:\n{block(case.prompt, 2000)}"
    yield case.reason
    for check in (check for check in case.checks if not check.passed):
        if check.diffs:
            yield f"Diffs:\n{block(bullets(map(diff_line, check.diffs[:_DIFFS])), 8000)}"
        elif check.detail not in case.reason:
            yield f"Check {check.id}: {check.detail}"
    if case.command:
        yield f"The agent ran this, and it exited with {case.exit_code}:\n{block(case.command, 1000)}"
        yield f"Its output:\n{block(case.output)}"
    elif case.evidence:
        yield f"Evidence:\n{block(case.evidence)}"


def _shown(path: str, file: File, room: int) -> str:
    if file.text is None:
        return f"{path} (binary, {len(file.data):,} bytes)"
    return f"{path}\n{block(file.text, room, '')}"
