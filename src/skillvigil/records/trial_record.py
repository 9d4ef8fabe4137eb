"""Converts a trial's result to the record that is stored in `trial.json`."""

import re
from dataclasses import replace
from hashlib import sha256

from skillvigil.common.text import cut_middle
from skillvigil.grading.command_analysis import most_relevant_command
from skillvigil.records.assemble_results import CaseKey
from skillvigil.records.formats import TrialRecord
from skillvigil.trial.result import TrialResult

_EXCERPT_CHARS = 4000


def trial_record(key: CaseKey, number: int, result: TrialResult) -> TrialRecord:
    transcript, facts, outcome = result.transcript, result.facts, result.outcome
    passed = outcome.status == "pass"
    tool = None if passed else most_relevant_command(transcript, result.evidence, outcome.evidence)
    reason, evidence = cut_middle(outcome.reason, 2000), cut_middle(outcome.evidence, 2000)
    return TrialRecord(
        skill=key[0],
        case=key[1],
        agent=key[2],
        number=number,
        dir=f"trials/{safe_file_name(*key)}-{number}",
        outcome=replace(outcome, reason=reason, evidence=evidence),
        started_at=round(transcript.started_at, 3),
        duration_sec=transcript.duration_sec,
        usage=transcript.usage + result.grading_usage,
        agent_tokens=transcript.usage.total,
        loaded=tuple(dict.fromkeys(use.skill for use in transcript.tools if use.skill)),
        checks=facts.checks,
        verdict=facts.verdict,
        command=cut_middle(tool.command or "", _EXCERPT_CHARS) if tool else None,
        exit_code=tool.exit_code if tool else None,
        output=cut_middle(tool.output, _EXCERPT_CHARS) if tool else "",
        offline=facts.circumstances.offline,
        lacks_credential=facts.circumstances.lacks_credential,
        passed_without_credential=facts.circumstances.passed_without_credential,
        excuse=facts.circumstances.excuse,
        evidence=result.evidence,
        unseen=result.unseen,
        unread=result.unread,
    )


def safe_file_name(*parts: str) -> str:
    """Returns a name that is readable, safe on any file system, and unique to `parts`."""
    words = (re.sub(r"[^a-z0-9]+", "-", part.rpartition("/")[2].lower())[:40].strip("-") for part in parts)
    return "-".join([*filter(None, words), sha256(repr(parts).encode()).hexdigest()[:10]])
