"""Renders the status page. It is public, so a skill's name is the only text that it takes from a run."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import groupby
from string import Template

from skillvigil.common.domain import STATUSES_WORST_FIRST, Status
from skillvigil.common.text import one_line, pluralize
from skillvigil.records.formats import RunInfo, RunRecord, SkillRecord
from skillvigil.reports import skill_history, wording
from skillvigil.reports.page_files import csp_hash, read_page_file, read_style

_MARKS: dict[Status, str] = {"fail": "✕", "error": "!", "flaky": "~", "pass": "✓", "skip": "–"}


def render(record: RunRecord) -> Iterator[bytes]:
    style = read_style("status_page/style.css")
    skills = sorted(_with_names(record), key=lambda entry: STATUSES_WORST_FIRST.index(entry[1].status))
    page = Template(read_page_file("status_page/page.html")).substitute(
        style=style,
        style_hash=csp_hash(style),
        headline=escape(wording.headline(record)),
        about=escape(_describe_run(record)),
        rows="\n".join(_row(name, skill, record.run) for name, skill in skills),
        legend=" ".join(
            f"<span>{_marks(status, 1)} {wording.STATUS_WORDS[status]}</span>" for status in _MARKS
        ),
    )
    yield page.encode(errors="replace")


def _with_names(record: RunRecord) -> Iterator[tuple[str, SkillRecord]]:
    """Skills of one name are numbered, because their paths are not for the public."""
    seen: Counter[str] = Counter()
    for skill in record.skills:
        name = one_line(skill.name, 300)
        seen[name] += 1
        yield (f"{name} ({seen[name]})" if seen[name] > 1 else name), skill


def _describe_run(record: RunRecord) -> str:
    run = record.run
    has_history = any(case.history for _, case in wording.entries(record))
    sentences = (
        run.started_at
        and f"This page shows the run of {one_line(run.started_at[:16].replace('T', ' '))} UTC.",
        not run.unfiltered and "That run covered only some of the skills or cases.",
        run.probe == "only" and "It only replayed the commands of earlier passes.",
        not has_history and "No earlier run is on record.",
    )
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str) and sentence)


def _row(name: str, skill: SkillRecord, run: RunInfo) -> str:
    status = f"{_marks(skill.status, 1)} {wording.STATUS_WORDS[skill.status]}"
    if remark := _remark(skill):
        status += f' <span class="quiet">({remark})</span>'
    tested = skill_history.last_tested(skill, run)
    date = escape(one_line(tested[:10])) if tested else "not on record"
    return (
        f'<tr><th scope="row"><bdi>{escape(name)}</bdi></th><td>{status}</td>'
        f'<td>{_trend(skill)}</td><td class="date">{date}</td></tr>'
    )


def _remark(skill: SkillRecord) -> str:
    if skill_history.is_pending(skill):
        return "not yet confirmed"
    passes = (case for case in skill.cases if case.status == "pass")
    return "by replay" if skill.status == "pass" and all(case.via == "probe" for case in passes) else ""


def _trend(skill: SkillRecord) -> str:
    streaks = [(status, len(list(runs))) for status, runs in groupby(skill_history.skill_trend(skill))]
    label = ", then ".join(f"{wording.STATUS_WORDS[s]} in {pluralize(runs, 'run')}" for s, runs in streaks)
    marks = "".join(_marks(status, runs) for status, runs in streaks)
    return f'<span class="trend" role="img" aria-label="{label}">{marks}</span>'


def _marks(status: Status, number: int) -> str:
    return f'<b class="{status}" aria-hidden="true">{_MARKS[status] * number}</b>'
