"""The result of one trial."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from skillvigil.common.domain import Fault, Outcome, Transcript, Usage
from skillvigil.grading.evidence import Evidence
from skillvigil.trial.decide_verdict import decide
from skillvigil.trial.facts import Facts


@dataclass(frozen=True)
class TrialResult:
    """Secrets are masked in every field."""

    transcript: Transcript
    evidence: Evidence
    facts: Facts
    files: Mapping[str, bytes] = field(default_factory=dict)  # the files to store, by path
    grading_usage: Usage = Usage()  # the tokens that the judge and the checks used
    unseen: tuple[str, ...] = ()  # the files whose images the judge did not receive
    unread: tuple[str, ...] = ()  # one error for each file that could not be read for the judge

    @cached_property
    def outcome(self) -> Outcome:
        return decide(self.facts)


def not_started(fault: Fault) -> TrialResult:
    return TrialResult(Transcript(started_at=time.time(), fault=fault), Evidence(ran=()), Facts(fault=fault))
