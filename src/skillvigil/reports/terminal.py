"""Renders the summary that a run prints to the terminal or the job log."""

from collections.abc import Iterator
from itertools import islice

from click import style

from skillvigil.common.columns import display_width, pad
from skillvigil.common.domain import Status
from skillvigil.common.text import escape_for_log, one_line
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.reports import allow_lists, evidence_text, statistics_text, wording

_COLOURS = {"fail": "red", "error": "magenta", "flaky": "yellow", "pass": "green", "skip": "cyan"}
_MAX_LINES = 16
_MAX_DIFFS = 5  # three lines each
_MAX_FILES = 10
_MAX_GROUPS = 40


def badge(status: Status) -> str:
    return style(f"{status.upper():5}", fg=_COLOURS[status], bold=True)


def render(record: RunRecord) -> str:
    return "\n".join(_lines(record))


def _lines(record: RunRecord) -> Iterator[str]:
    names = wording.display_names(record)
    yield from _passes(record, names)
    yield from _grouped_by_reason(record, names, "skip")
    for status in ("flaky", "fail"):
        for skill, case in wording.entries(record, status):
            title = escape_for_log(one_line(f"{names[skill.path]} / {wording.case_title(record, case)}"))
            blame = f", blame: {case.blame}" if case.blame else ""
            finding = f"({case.symptom}{blame}; {wording.trial_tally(case)})"
            yield f"\n{badge(case.status)} {style(title, bold=True)}  {finding}"
            yield from _details(case)
    yield from _grouped_by_reason(record, names, "error")
    for label, lines in {"GAIN ": statistics_text.gains, "TRIGGER": statistics_text.triggers}.items():
        for path, text in lines(record):
            yield f"\n{style(label, bold=True)} {escape_for_log(one_line(f'{names[path]}: {text}', 2000))}"
    needed = [
        f"{style('HOSTS', bold=True)} {escape_for_log(one_line(f'{names[path]}: {setting}', 2000))}"
        for path, setting in allow_lists.allow_lists(record)
    ]
    yield from ["", *_truncate(needed)] if needed else ()
    yield from _agents_table(record, names)
    yield ""
    notes = [f"{names[path]}: {text}" for path, text in evidence_text.changes_not_run(record)]
    notes += (
        f"{wording.describe_group(record, names, g)}: {note}"
        for note, g in evidence_text.by_note(record).items()
    )
    yield from _truncate([f"Note: {escape_for_log(one_line(note, 1000))}" for note in notes])
    yield from (f"Note: {escape_for_log(note)}" for note in wording.notes(record))
    yield style(wording.headline(record), bold=True)
    yield style(f"({escape_for_log(wording.describe_run(record))})", dim=True)


def _passes(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    """Lists first the skills in which the fewest scripts ran, because the list may be truncated."""
    passed = (skill for skill in record.skills if skill.status == "pass")
    lines = [
        f"{badge('pass')} {escape_for_log(one_line(names[skill.path]))}  ({scripts})"
        for skill in sorted(passed, key=lambda skill: sum(bool(script.ran) for script in skill.scripts))
        if (scripts := evidence_text.scripts_ran(skill))
    ]
    if lines:
        yield "\n" + "\n".join(_truncate(lines))
    for skill, case in islice(evidence_text.passes_with_edits(record), _MAX_GROUPS):
        title = escape_for_log(one_line(f"{names[skill.path]} / {wording.case_title(record, case)}"))
        yield f"\n{badge('pass')} {style(title, bold=True)}  (with an edit to the skill)"
        yield from _field("edit", case.diff)


def _truncate(lines: list[str]) -> Iterator[str]:
    yield from lines[:_MAX_GROUPS]
    if len(lines) > _MAX_GROUPS:
        yield f"      and {len(lines) - _MAX_GROUPS:,} more, in summary.md"


def _agents_table(record: RunRecord, names: dict[str, str]) -> Iterator[str]:
    """Lists first the skills on which the agents differ, because the table may be truncated."""
    agents = {agent: pad(escape_for_log(one_line(agent, 24)), 5) for agent in record.run.agents}
    if len(agents) < 2 or not record.skills:
        return
    shown = sorted(record.skills, key=lambda skill: len(set(skill.agents.values())) < 2)[:_MAX_GROUPS]
    titles = [escape_for_log(one_line(names[skill.path], 48)) for skill in shown]
    width = max(map(display_width, ["skill", *titles]))
    yield "\n" + style("  ".join(["skill".ljust(width), *agents.values()]).rstrip(), bold=True)
    for skill, title in zip(shown, titles, strict=True):
        cells = (
            (badge(skill.agents[agent]) if agent in skill.agents else "-    ")
            + " " * (display_width(heading) - 5)
            for agent, heading in agents.items()
        )
        yield "  ".join([pad(title, width), *cells]).rstrip()
    if len(record.skills) > len(shown):
        yield f"and {len(record.skills) - len(shown):,} more, in summary.md"


def _details(case: CaseRecord) -> Iterator[str]:
    yield from _field("why", case.reason)
    yield from _field("changed", "\n".join(wording.describe_change(case)))
    yield from _field("failed", wording.shared_cause(case))
    yield from _field("history", statistics_text.describe_history(case))
    yield from _field("not met", "\n".join(wording.unmet(case)))
    yield from _field("diffs", "\n".join(wording.diff_lines(case, _MAX_DIFFS)))
    if case.command is not None:
        ending = "did not finish" if case.exit_code is None else f"exit code {case.exit_code}"
        yield from _field("command", f"{case.command.strip()}   [{ending}]")
        yield from _field("output", case.output or "(none)")
    yield from _field("evidence", evidence_text.evidence_unless_diff(case))
    yield from _field("edit", case.diff)
    yield from _field("files", "\n".join(evidence_text.file_lines(case, _MAX_FILES)))
    yield from _field("notes", "\n".join(case.notes))
    if case.trials and case.trials[0].run_folder:
        yield from _field("log", f"{case.trials[0].run_folder / case.trials[0].dir}/run-log.jsonl")
    yield from _field("again", case.rerun)


def _field(label: str, text: str) -> Iterator[str]:
    lines = escape_for_log(text).strip("\n").splitlines()
    if len(lines) > _MAX_LINES:
        lines = [*lines[:4], f"[... {len(lines) - _MAX_LINES + 1} lines cut ...]", *lines[5 - _MAX_LINES :]]
    for number, line in enumerate(lines):
        margin = "" if number else label
        yield f"{style(f'{margin:>10} |', dim=True)} {line}"


def _grouped_by_reason(record: RunRecord, names: dict[str, str], status: Status) -> Iterator[str]:
    groups = list(wording.group_by_reason(wording.entries(record, status)).items())
    for number, ((blame, reason), group) in enumerate(groups[:_MAX_GROUPS]):
        blamed = f"  (blame: {blame})" if blame else ""
        who = escape_for_log(one_line(wording.describe_group(record, names, group), 1000))
        gap = "" if number else "\n"
        yield f"{gap}{badge(status)} {style(who, bold=True)}{blamed}"
        yield from _field("why", reason)
        yield from _field("history", statistics_text.describe_untested(case for _, case in group))
        if status == "error":
            yield from _field("evidence", evidence_text.first_evidence(group))
    if len(groups) > _MAX_GROUPS:
        yield f"      and {len(groups) - _MAX_GROUPS:,} more, in summary.md"
