"""A trial's result as `trial.json` holds it. Pure."""

import re
from dataclasses import replace
from hashlib import sha256

from skillvigil.grading.commands import telling_command
from skillvigil.records.formats import TrialRecord
from skillvigil.records.results import Key
from skillvigil.text import cut_middle
from skillvigil.trial.result import TrialResult

_EXCERPT = 4000


def trial_record(key: Key, number: int, result: TrialResult) -> TrialRecord:
    transcript, facts, outcome = result.transcript, result.facts, result.outcome
    passed = outcome.status == "pass"
    telling = None if passed else telling_command(transcript, result.evidence, outcome.evidence)
    return TrialRecord(
        skill=key[0],
        case=key[1],
        agent=key[2],
        number=number,
        dir=f"trials/{file_name(*key)}-{number}",
        outcome=replace(
            outcome, reason=cut_middle(outcome.reason, 2000), evidence=cut_middle(outcome.evidence, 2000)
        ),
        started_at=round(transcript.started_at, 3),
        duration_sec=transcript.duration_sec,
        usage=transcript.usage + result.grading_usage,
        agent_tokens=transcript.usage.total,
        loaded=tuple(dict.fromkeys(tool.skill for tool in transcript.tools if tool.skill)),
        checks=facts.checks,
        verdict=facts.verdict,
        command=cut_middle(telling.command or "", _EXCERPT) if telling else None,
        exit_code=telling.exit_code if telling else None,
        output=cut_middle(telling.output, _EXCERPT) if telling else "",
        offline=facts.circumstances.offline,
        lacks_credential=facts.circumstances.lacks_credential,
        passed_without_credential=facts.circumstances.passed_without_credential,
        excuse=facts.circumstances.excuse,
        evidence=result.evidence,
        unseen=result.unseen,
        unread=result.unread,
    )


def file_name(*parts: str) -> str:
    """Readable, safe on any file system, and different for different parts."""
    words = (re.sub(r"[^a-z0-9]+", "-", part.rpartition("/")[2].lower())[:40].strip("-") for part in parts)
    return "-".join([*filter(None, words), sha256(repr(parts).encode()).hexdigest()[:10]])
