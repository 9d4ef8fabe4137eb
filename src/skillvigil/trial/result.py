"""The result of one trial."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from skillvigil.common.domain import Fault, Outcome, Transcript, Usage
from skillvigil.grading.evidence import Evidence
from skillvigil.trial.decide_verdict import decide
from skillvigil.trial.facts import Facts

if TYPE_CHECKING:
    from skillvigil.mocks.exchanges import Exchange


@dataclass(frozen=True)
class TrialResult:
    """Secrets are masked in every field but `exchanges`."""

    transcript: Transcript
    evidence: Evidence
    facts: Facts
    files: Mapping[str, bytes] = field(default_factory=dict)  # the files to store, by path
    grading_usage: Usage = Usage()  # the tokens that the judge and the checks used
    unseen: tuple[str, ...] = ()  # the files whose images the judge did not receive
    unread: tuple[str, ...] = ()  # one error for each file that could not be read for the judge
    exchanges: "Sequence[Exchange]" = field(default=(), repr=False)  # to record; never stored as they are

    @cached_property
    def outcome(self) -> Outcome:
        return decide(self.facts)


def not_started(fault: Fault) -> TrialResult:
    return TrialResult(Transcript(started_at=time.time(), fault=fault), Evidence(ran=()), Facts(fault=fault))
