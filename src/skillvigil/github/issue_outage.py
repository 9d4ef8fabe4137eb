"""Detects an outage: many skills failing with the same infrastructure symptom, which get one issue."""

from collections import Counter
from dataclasses import dataclass

from skillvigil.github.issue_policy import MIN_SHARING, cause_of, proves_broken
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord

INFRASTRUCTURE = ("network-error", "auth-failure", "timeout", "cli-missing")
NOTHING_TESTED = "nothing could be tested"
MIN_SKILLS = 5
MIN_PERCENT = 30


@dataclass(frozen=True, slots=True)
class Outage:
    symptoms: tuple[str, ...]  # the most widespread first
    skills: tuple[SkillRecord, ...]

    def explains(self, case: CaseRecord) -> bool:
        if self.symptoms == (NOTHING_TESTED,):
            return case.status == "error"
        return case.status in ("fail", "error") and case.symptom in self.symptoms


def find_outage(record: RunRecord, is_open: bool) -> Outage | None:
    """`is_open` says whether an outage already has an issue, which then goes on standing for it."""
    if not record.run.unfiltered:
        return None
    tried = _not_skipped(record)
    if {case.status for skill in tried for case in skill.cases} - {"skip"} == {"error"}:
        return Outage((NOTHING_TESTED,), tuple(tried))
    affected = [skill for skill in tried if _has_infrastructure_symptom(skill)]
    counted = affected if is_open else _without_largest_group([s for s in affected if not _is_pending(s)])
    counts = Counter(skill.symptom for skill in counted).most_common()
    shared = tuple(symptom for symptom, number in counts if _is_widespread(number, len(tried)))
    return Outage(shared, tuple(s for s in affected if s.symptom in shared)) if shared else None


def is_healthy(record: RunRecord) -> bool:
    """Whether an outage is ruled out, even among untested skills such as those of a lost shard."""
    tried = _not_skipped(record)
    untested = sum(
        skill.status == "error" and skill.blame != "case" and skill.symptom not in INFRASTRUCTURE
        for skill in tried
    )
    worst = max(Counter(s.symptom for s in tried if _has_infrastructure_symptom(s)).values(), default=0)
    results = {(case.status, case.via) for skill in tried for case in skill.cases if case.status != "skip"}
    graded = results == {("pass", "probe")} or not results.isdisjoint({("pass", "agent"), ("fail", "agent")})
    return graded and not _is_widespread(untested + worst, len(tried))


def _is_pending(skill: SkillRecord) -> bool:
    return skill.broken and all(case.pending for case in skill.cases if proves_broken(case))


def _without_largest_group(skills: list[SkillRecord]) -> list[SkillRecord]:
    """One host or file that explains many failures gets an issue that names it, which says more."""
    causes = {skill.path: set(filter(None, map(cause_of, skill.cases))) for skill in skills}
    for cause, number in Counter(c for found in causes.values() for c in sorted(found)).most_common(1):
        if number >= MIN_SHARING:
            return [skill for skill in skills if cause not in causes[skill.path]]
    return skills


def _not_skipped(record: RunRecord) -> list[SkillRecord]:
    return [skill for skill in record.skills if skill.status != "skip"]


def _has_infrastructure_symptom(skill: SkillRecord) -> bool:
    return skill.status in ("fail", "error") and skill.symptom in INFRASTRUCTURE


def _is_widespread(number: int, total: int) -> bool:
    return number >= MIN_SKILLS and 100 * number >= MIN_PERCENT * total
