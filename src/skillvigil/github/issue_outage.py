"""Detects an outage: many skills failing with the same infrastructure symptom, which get one issue."""

from collections import Counter
from dataclasses import dataclass

from skillvigil.github.issue_policy import proves_fixed
from skillvigil.records.formats import RunRecord, SkillRecord

INFRASTRUCTURE = ("network-error", "auth-failure", "timeout", "cli-missing")
NOTHING_TESTED = "nothing could be tested"
MIN_SKILLS = 5
MIN_PERCENT = 30


@dataclass(frozen=True, slots=True)
class Outage:
    symptoms: tuple[str, ...]  # the most widespread first
    skills: tuple[SkillRecord, ...]


def find_outage(record: RunRecord) -> Outage | None:
    if not record.run.unfiltered:
        return None
    tried = _not_skipped(record)
    if {case.status for skill in tried for case in skill.cases} - {"skip"} == {"error"}:
        return Outage((NOTHING_TESTED,), tuple(tried))
    affected = [skill for skill in tried if _has_infrastructure_symptom(skill)]
    counts = Counter(skill.symptom for skill in affected).most_common()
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
    graded = any(proves_fixed(case) or case.status == "fail" for skill in tried for case in skill.cases)
    return graded and not _is_widespread(untested + worst, len(tried))


def _not_skipped(record: RunRecord) -> list[SkillRecord]:
    return [skill for skill in record.skills if skill.status != "skip"]


def _has_infrastructure_symptom(skill: SkillRecord) -> bool:
    return skill.status in ("fail", "error") and skill.symptom in INFRASTRUCTURE


def _is_widespread(number: int, total: int) -> bool:
    return number >= MIN_SKILLS and 100 * number >= MIN_PERCENT * total
