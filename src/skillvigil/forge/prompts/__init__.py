"""Fills the prompt templates in this folder, and quotes the untrusted text that goes into them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files as resources

from skillvigil.common.domain import Diff
from skillvigil.common.text import cut_middle, one_line
from skillvigil.forge.folder_contents import Files
from skillvigil.forge.goldens import Golden
from skillvigil.forge.result import Cycle
from skillvigil.forge.tester_scoring import Candidate
from skillvigil.records.formats import CaseRecord
from skillvigil.reports.escaping import block

_MAX_EXAMPLES = 3
_EXAMPLE_BYTES = 4_000
_LISTING_BYTES = 60_000
_MAX_CASES = 8
_MAX_DIFFS = 12  # per check
_MAX_LOSERS = 4
_MAX_MISTAKES = 6  # per losing candidate


def render(name: str, /, **values: object) -> str:
    return resources(__package__).joinpath(f"{name}.md").read_text(encoding="utf-8").format(**values).strip()


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or "(none)"


def criteria(concrete: Sequence[str]) -> str:
    return bullets(concrete or ["All that the task asks for."])


def quote_files(files: Files, room: int = _LISTING_BYTES) -> str:
    """Quotes the files, SKILL.md and scripts first. Files that do not fit are only named."""
    parts, omitted = [], []
    for path in sorted(files, key=lambda path: (path != "SKILL.md", not path.startswith("scripts/"), path)):
        if room > 200:
            content, size = files[path].text, len(files[path].data)
            body = f" (binary, {size:,} bytes)" if content is None else f"\n{block(content, room, '')}"
            parts.append(path + body)
            room -= len(parts[-1])
        else:
            omitted.append(path)
    return "\n\n".join([*parts, *([f"Also: {one_line(', '.join(omitted), 2000)}"] if omitted else [])])


def examples(goldens: Sequence[Golden]) -> str:
    parts = []
    for golden in goldens[:_MAX_EXAMPLES]:
        parts += [f"### Example {golden.id}", "Input:", quote_files(golden.input, _EXAMPLE_BYTES)]
        parts += ["A good output:", quote_files(golden.good, _EXAMPLE_BYTES)]
        if golden.bad:
            parts.append(f"Bad outputs that must be caught: {one_line(', '.join(golden.bad), 1000)}.")
    return "\n\n".join(parts)


def lessons(losers: Sequence[Candidate], shown: Sequence[Golden]) -> str:
    """Describes the losing candidates' mistakes, without revealing any unseen golden."""
    if not losers:
        return ""
    known = {golden.id for golden in shown}
    parts = []
    distinct = {loser.score: loser for loser in losers}  # a round may repeat an earlier one's mistakes
    for loser in [*distinct.values()][:_MAX_LOSERS]:
        mistakes = []
        for decision in (decision for decision in loser.score.rulings if decision.mistaken):
            verb = {True: "accepted", False: "rejected", None: "gave no report on"}[decision.accepted]
            what = "the good output" if decision.bad is None else f'the bad output "{decision.bad}"'
            is_shown = decision.golden in known
            where = f"example {decision.golden}. {decision.said}" if is_shown else "an unseen input."
            mistakes.append(f"It {verb} {what} of {where}".strip())
        lines = [*filter(None, [loser.score.out]), *list(dict.fromkeys(mistakes))[:_MAX_MISTAKES]]
        parts.append(f"Candidate {loser.name}:\n{bullets(lines)}")
    return render(
        "lessons", mistakes="\n\n".join(parts), best=quote_files(losers[0].files, 12_000) or "(none)"
    )


def diff_line(diff: Diff) -> str:
    values = f"expected: {cut_middle(diff.expected, 500)}; actual: {cut_middle(diff.actual, 500)}"
    return f"{diff.severity} {diff.type} at {diff.location or 'the output'}: {values}"


def failures(cases: Sequence[CaseRecord], with_requests: bool = False) -> str:
    failed = [case for case in cases if case.status != "pass"]
    parts = ["\n\n".join(_describe_failure(case, with_requests)) for case in failed[:_MAX_CASES]]
    if len(failed) > _MAX_CASES:
        parts.append(f"And {len(failed) - _MAX_CASES} more.")
    return "\n\n".join(parts)


def feedback(cycle: Cycle, cases: Sequence[CaseRecord]) -> str:
    why = render("setback", why=cycle.rejected, failures=failures(cases)) if cycle.rejected else ""
    ignored = render("ignored", paths=", ".join(cycle.ignored)) if cycle.ignored else ""
    return "\n\n".join(filter(None, [why, ignored]))


def rejected(patches: Mapping[str, str]) -> str:
    parts = (f"Rejected, because {why}\n\n{block(patch, 4000, 'diff')}" for patch, why in patches.items())
    return render("rejected", patches="\n\n".join(parts)) if patches else ""


def _describe_failure(case: CaseRecord, with_request: bool) -> Iterator[str]:
    yield f"### Case {case.id}: {case.status}"
    if with_request:
        yield f"The request:\n{block(case.prompt, 2000)}"
    yield case.reason
    for check in (check for check in case.checks if not check.passed):
        if check.diffs:
            yield f"Diffs:\n{block(bullets(map(diff_line, check.diffs[:_MAX_DIFFS])), 8000)}"
        elif check.detail not in case.reason:
            yield f"Check {check.id}: {check.detail}"
    if case.command:
        yield f"The agent ran this, and it exited with {case.exit_code}:\n{block(case.command, 1000)}"
        yield f"Its output:\n{block(case.output)}"
    elif case.evidence:
        yield f"Evidence:\n{block(case.evidence)}"
