"""What a trial ends as."""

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
    """Everything in it is masked."""

    transcript: Transcript
    evidence: Evidence
    facts: Facts
    files: Mapping[str, bytes] = field(default_factory=dict)  # the kept ones, by their paths
    grading_usage: Usage = Usage()  # the judge's and the checks'
    unseen: tuple[str, ...] = ()  # the files whose pictures the judge did not get
    unread: tuple[str, ...] = ()  # for each file that could not be read for the judge, why

    @cached_property
    def outcome(self) -> Outcome:
        return decide(self.facts)


def not_started(fault: Fault) -> TrialResult:
    return TrialResult(Transcript(started_at=time.time(), fault=fault), Evidence(ran=()), Facts(fault=fault))
