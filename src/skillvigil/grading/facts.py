"""Reads the facts for the status table off a transcript."""

from skillvigil.domain import Brief, Case, CheckResult, Transcript
from skillvigil.grading.evidence import commands_were_slow, covers_up
from skillvigil.grading.judge import Judgement
from skillvigil.grading.status import Facts
from skillvigil.grading.symptoms import symptom_shown


def reached_its_end(transcript: Transcript) -> bool:
    """Otherwise an earlier row of the table decides, and no check or judge is worth running."""
    return not (transcript.fault or transcript.timed_out or commands_were_slow(transcript))


def needs_judge(case: Case, transcript: Transcript, checks: tuple[CheckResult, ...]) -> bool:
    return case.judged and reached_its_end(transcript) and all(check.passed for check in checks)


def gather(
    skill: Brief, case: Case, transcript: Transcript, checks: tuple[CheckResult, ...], judgement: Judgement
) -> Facts:
    symptom, evidence = symptom_shown(transcript, skill)
    verdict = judgement.verdict
    return Facts(
        fault=transcript.fault,
        slow_commands=commands_were_slow(transcript),
        timed_out=transcript.timed_out,
        checks=checks,
        judge_fault=judgement.fault,
        verdict=verdict,
        covered_up=bool(verdict and not case.negative and covers_up(verdict.quote, transcript, skill)),
        symptom=symptom,
        evidence=evidence,
    )
