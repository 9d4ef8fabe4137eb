"""Renders `summary.md`: failures first, then what could not be tested, then the rest."""

from collections.abc import Iterable, Iterator

from skillvigil.common.domain import Status
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.reports import allow_lists, evidence_text, skill_history, statistics_text, wording
from skillvigil.reports.escaping import block, inline


def render(record: RunRecord) -> Iterator[bytes]:
    for number, part in enumerate(parts(record)):
        yield (f"\n{part}\n" if number else f"{part}\n").encode()


def parts(record: RunRecord) -> Iterator[str]:
    """Yields self-contained blocks, most important first, so that the text can be cut after any of them."""
    names = wording.display_names(record)
    yield f"# skillvigil: {wording.headline(record)}"
    yield from (f"> {inline(note)}" for note in wording.notes(record))
    yield from _section("Failed", _failures(record, names, "fail"))
    changes = evidence_text.changes_not_run(record)
    yield from _section("Changed scripts", (f"- **{inline(names[p])}**: {inline(t)}" for p, t in changes))
    yield from _section("Could not be tested", _grouped_by_reason(record, names, "error"))
    yield from _section("Flaky", _failures(record, names, "flaky"))
    yield from _section("Passed with an edit to the skill", _edited_passes(record, names))
    for title, lines in {
        "Does it help": statistics_text.gains,
        "Triggering": statistics_text.triggers,
    }.items():
        blocks = (f"**{inline(names[path])}**: {inline(text, 2000)}" for path, text in lines(record))
        yield from _section(title, blocks)
    yield from _section("Skipped", _grouped_by_reason(record, names, "skip"))
    notes = (
        (wording.describe_group(record, names, group), note)
        for note, group in evidence_text.by_note(record).items()
    )
    yield from _section("Notes", (f"**{inline(who, 1000)}**: {inline(note, 1000)}" for who, note in notes))
    settings = (block(text, 20_000, "yaml") for text in allow_lists.as_settings(record, names))
    yield from _section("Hosts that the passing trials used", settings)
    yield from _section("By agent", _agents_table(record, names))
    yield from _section("All skills", _skills_table(record, names))
    yield inline(wording.describe_run(record))


def failure_details(case: CaseRecord) -> str:
    blocks = [
        *_change_blocks(case),
        inline(case.reason, 2000),
        f"It failed {inline(cause)}." if (cause := wording.shared_cause(case)) else "",
        inline(statistics_text.describe_history(case)),
        "\n".join(f"- Not met: {inline(t)}" for t in wording.unmet(case)[:20]),
        _diff_table(case),
    ]
    if case.trials:
        blocks += ["**Prompt**", block(case.prompt, 2000)]
    if case.command is not None:
        ending = "did not finish" if case.exit_code is None else f"exit code {case.exit_code}"
        blocks += [f"**Command** ({ending})", block(case.command, 2000, "sh")]
        blocks += ["**Output**", block(case.output or "(none)")]
    if evidence := evidence_text.evidence_unless_diff(case):
        blocks += ["**Evidence**", block(evidence, 2000)]
    if case.diff:
        blocks += ["**The agent's edit**", block(case.diff, 8000, "diff")]
    blocks += ["**Run it again**", block(case.rerun, language="sh")]
    return "\n\n".join(filter(None, blocks))


def case_blocks(heading: str, case: CaseRecord) -> Iterator[str]:
    tally = f"; {wording.trial_tally(case)}" if case.status == "fail" else ""
    yield f"### {inline(heading)}\n\n**{case.symptom}**{tally}\n\n{failure_details(case)}"
    yield from files_and_notes(case)


def files_and_notes(case: CaseRecord) -> Iterator[str]:
    """Separate blocks, so that a size limit cuts these before it cuts the evidence."""
    if case.files:
        listed = block("\n".join(evidence_text.file_lines(case)))
        yield f"**Files that the trial made or changed**\n\n{listed}"
    if case.notes:
        yield "**Notes**\n\n" + "\n".join(f"- {inline(note)}" for note in case.notes[:20])


def _change_blocks(case: CaseRecord) -> Iterator[str]:
    lead, *details = wording.describe_change(case) or [""]
    yield lead and f"**{inline(lead)}**"
    if details:
        yield block("\n".join(details))


def _diff_table(case: CaseRecord) -> str:
    found, rest = wording.diffs(case, 15)
    rows = ["| severity | type | location | expected | actual |", "|---|---|---|---|---|"]
    for diff in found:
        cells = (diff.severity, diff.type, diff.location, *wording.diff_sides(diff, 200))
        rows.append(f"| {' | '.join(inline(cell, 200) for cell in cells)} |")
    return "\n\n".join(filter(None, ["**Diffs**", "\n".join(rows), rest])) if found else ""


def _section(title: str, blocks: Iterable[str]) -> Iterator[str]:
    for number, text in enumerate(blocks):
        yield text if number else f"## {title}\n\n{text}"


def _failures(record: RunRecord, names: dict[str, str], status: Status) -> Iterator[str]:
    for skill, case in sorted(wording.entries(record, status), key=lambda entry: entry[1].blame != "skill"):
        title = inline(f"{names[skill.path]} / {wording.case_title(record, case)}")
        blame = f", blame: {case.blame}" if case.blame else ""
        tally = wording.trial_tally(case)
        yield f"### {title}\n\n**{case.symptom}**{blame}; {tally}\n\n{failure_details(case)}"
        yield from files_and_notes(case)


def _grouped_by_reason(record: RunRecord, names: dict[str, str], status: Status) -> Iterator[str]:
    for (blame, reason), group in wording.group_by_reason(wording.entries(record, status)).items():
        blamed = f" (blame: {blame})" if blame else ""
        subject = wording.describe_group(record, names, group, 30)
        text = f"**{inline(subject, 2000)}**{blamed}: {inline(reason, 2000)}"
        if history := statistics_text.describe_untested(case for _, case in group):
            text += f" ({inline(history)})"
        evidence = evidence_text.first_evidence(group) if status == "error" else ""
        yield f"{text}\n\n{block(evidence, 2000)}" if evidence else text


def _edited_passes(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    for skill, case in evidence_text.passes_with_edits(record):
        title = inline(f"{names[skill.path]} / {wording.case_title(record, case)}")
        yield f"### {title}\n\n{block(case.diff, 8000, 'diff')}"


def _agents_table(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    agents = record.run.agents
    for first in range(0, len(record.skills) if len(agents) > 1 else 0, 500):
        rows = [["skill", *map(inline, agents)], ["---"] * (len(agents) + 1)]
        for skill in record.skills[first : first + 500]:
            cells = (skill.agents.get(agent, "-") for agent in agents)
            rows.append([inline(names[skill.path]), *(f"**{c}**" if c == "fail" else c for c in cells)])
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _skills_table(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    with_history = any(case.history for _, case in wording.entries(record))
    with_scripts = any(map(evidence_text.scripts_ran, record.skills))
    optional = {"trend": with_history, "scripts": with_scripts}
    headings = ["skill", "status", "cases passed", "time", *(name for name in optional if optional[name])]
    for first in range(0, len(record.skills), 500):
        rows = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
        for skill in record.skills[first : first + 500]:
            passed = sum(case.status == "pass" for case in skill.cases)
            status = f"{skill.status} (advisory)" if any(c.advisory for c in skill.cases) else skill.status
            status += " (pending)" if skill_history.is_pending(skill) else ""
            seconds = sum(case.duration_sec for case in skill.cases)
            name = inline(names[skill.path])
            rows.append(f"| {name} | {status} | {passed} of {len(skill.cases)} | {seconds:.1f} s |")
            if with_history:  # shows the case with the lowest pass rate
                trends = filter(None, map(statistics_text.trend, skill.cases))
                rows[-1] += f" {inline(min(trends, key=lambda t: t.count('✓') / len(t), default=''))} |"
            if with_scripts:
                rows[-1] += f" {evidence_text.scripts_ran(skill)} |"
        yield "\n".join(rows)
