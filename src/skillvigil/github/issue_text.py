"""Formats an issue's title, labels, body and comments."""

import re
from collections.abc import Iterator

from skillvigil.common.text import one_line, pluralize
from skillvigil.github import issue_list_text, issue_markers
from skillvigil.github.issue_changes import IssueChange, SkillList
from skillvigil.github.issue_markers import IssueMarker
from skillvigil.github.issue_models import LABEL
from skillvigil.github.issue_outage import NOTHING_TESTED, Outage
from skillvigil.github.issue_policy import proves_broken
from skillvigil.github.size_limits import BODY_LIMIT, block_size, fit_to_limit
from skillvigil.github.workflow_job import WorkflowJob
from skillvigil.records.formats import RunRecord, SkillRecord
from skillvigil.records.past_runs import PASSES_IF_IN_DOUBT
from skillvigil.reports import wording
from skillvigil.reports.escaping import break_links, inline
from skillvigil.reports.markdown import case_blocks

_MAX_LABEL_LENGTH = 50
_HOLD_REASONS = {
    "flapping": "it has been reopened repeatedly",
    "noise": "only the judge sees the failure, and results in this repository are often flaky",
}
_OWNER = re.compile(r"@[A-Za-z0-9][\w-]{0,38}(?:/[\w.-]{1,100})?", re.ASCII)


def title(mark: IssueMarker) -> str:
    name = break_links(one_line(mark.name, 100))
    titles = {
        "outage": f"outage: {mark.symptom}",
        "host": f"skills fail at {name}",
        "file": f"skills fail in {name}",
        "untested": "skills are going untested",
    }
    return f"[auto-qa] {titles.get(mark.kind, f'{name} broken: {mark.symptom}')}"


def labels(mark: IssueMarker) -> list[str]:
    if mark.kind in ("outage", "untested"):
        return [LABEL, f"severity:{mark.kind}"]
    if mark.kind in ("host", "file"):
        return [LABEL, "severity:fail", f"shared:{mark.kind}"]
    label = f"skill:{mark.name}"
    plain = re.sub(r"[^\w:. -]|[^\0-\uffff]", "-", label).strip()  # a comma would split it in a query
    if plain != label or len(label) > _MAX_LABEL_LENGTH:
        plain = f"{plain[: _MAX_LABEL_LENGTH - 9]}-{issue_markers.digest(mark.name)[:8]}"
    return [LABEL, "severity:fail", plain]


def body(
    mark: IssueMarker, subject: SkillRecord | Outage | SkillList, record: RunRecord, job: WorkflowJob
) -> str:
    muted = "until the skill next passes"
    if isinstance(subject, Outage):
        blocks, closes = _outage_blocks(subject, record), "after the next healthy run"
        muted = "until then"
    elif isinstance(subject, SkillRecord):
        blocks, closes = _failure_blocks(mark, subject, record, job), "when the failing cases pass"
    elif mark.kind == "untested":
        blocks, closes = issue_list_text.untested_blocks(mark, record), "when every listed skill is tested"
        muted = "until a skill is next tested"
    else:
        blocks, closes = issue_list_text.shared_blocks(mark, subject, record), "when the listed skills pass"
        muted = "until a skill next passes"
    if mark.hold:
        closes += f" in {PASSES_IF_IN_DOUBT} runs in a row, because {_HOLD_REASONS[mark.hold]}"
    scope = f", scope {mark.scope}" if mark.scope else ""
    head = issue_markers.write(mark)
    if owners := " ".join(filter(_OWNER.fullmatch, mark.owners)):
        head += f"\n\nOwners: {owners}"
    foot = (
        f"---\n\nFound by skillvigil in {_run_link(record, job)}: "
        f"{inline(wording.describe_run(record) + scope)}.\n\n"
        f"This issue closes itself {closes}. To hear no more of this {muted}, close it as not planned. "
        "Each run rewrites this text, so put your notes in a comment."
    )
    return f"{head}\n\n{fit_to_limit(blocks, BODY_LIMIT - block_size(head) - block_size(foot))}\n{foot}"


def comment(change: IssueChange, record: RunRecord, job: WorkflowJob) -> str | None:
    """A comment notifies people, so only a closing has one, and a skill that is newly untested."""
    run, kind = _run_link(record, job), change.mark.kind
    match change.step:
        case "extend" if kind == "untested" and change.filed:
            known = {skill.path for skill in change.filed.mark.skills}
            names = ", ".join(skill.name for skill in change.mark.skills if skill.path not in known)
            return f"Also untested, as of {run}: {inline(names, 2000)}. The description says why."
        case _ if kind == "untested":
            return None
        case "fixed" if kind == "outage":
            return f"The outage is over in {run}: {wording.headline(record)}."
        case "fixed":
            return f"The {'skills pass' if change.mark.skills else 'skill passes'} again in {run}."
        case "removed" if change.mark.skills:
            return f"The skills are not in {run}: they were removed, renamed or excluded."
        case "removed":
            return f"The skill is not in {run}: it was removed, renamed or excluded."
        case "continued":
            return f"No skill fails there in {run}. Those that fail for another reason have other issues."
        case "duplicate":
            return f"Not fixed, but continued in #{change.kept}: one issue is enough."
    return None


def _run_link(record: RunRecord, job: WorkflowJob) -> str:
    words = f"the run of {inline(record.run.started_at[:16].replace('T', ' '))} UTC"
    words = words if record.run.started_at else "the last run"
    return f"[{words}]({job.run_url})" if job.run_url else words


def _failure_blocks(
    mark: IssueMarker, skill: SkillRecord, record: RunRecord, job: WorkflowJob
) -> Iterator[str]:
    failing = sorted(filter(proves_broken, skill.cases), key=lambda case: case.symptom != mark.symptom)
    location = inline(skill.file or skill.path)
    if record.run.commit and skill.file:
        location = f"[{location}]({job.file_url(record.run.commit, skill.file)})"
    total = pluralize(len(skill.cases), "case")
    yield f"**{inline(skill.name)}** ({location}) fails {len(failing)} of {total}."
    if earlier := sorted(set(mark.pairs) - {(case.id, case.agent) for case in failing}):
        listed = inline(", ".join(f"{case} with {agent}" for case, agent in earlier))
        yield f"Failed in an earlier run, and not yet seen to pass: {listed}."
    for case in failing:
        yield from case_blocks(wording.case_title(record, case), case)


def _outage_blocks(outage: Outage, record: RunRecord) -> Iterator[str]:
    if outage.symptoms == (NOTHING_TESTED,):
        yield "No case could be tested, so nothing is known about the skills until this is fixed."
    else:
        yield (
            f"{pluralize(len(outage.skills), 'skill')} show **{' or '.join(outage.symptoms)}** at once. "
            "The cause is likely to be something that they share, so they get no issues of their own."
        )
    names = wording.display_names(record)
    entries = [(s, case) for s in outage.skills for case in s.cases if case.status in ("fail", "error")]
    if example := next(((skill, case) for skill, case in entries if case.trials), None):
        yield from case_blocks(f"For example: {names[example[0].path]} / {example[1].id}", example[1])
    for (blame, reason), group in wording.group_by_reason(entries).items():
        who = inline(wording.describe_group(record, names, group, 200), 8000)
        yield f"- **{who}** (blame: {blame}): {inline(reason, 1000)}"
