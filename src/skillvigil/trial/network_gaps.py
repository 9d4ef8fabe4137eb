"""Finds what a trial with a closed network asked for and did not get."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillvigil.grading.evidence import Evidence

_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class NetworkGap:
    reason: str
    spoils_a_pass: bool = False


def find_network_gap(evidence: Evidence) -> NetworkGap | None:
    if evidence.unseen_requests:  # a forbidden one may be among them
        return NetworkGap(_join(evidence.unseen_requests, "; "), spoils_a_pass=True)
    if evidence.distrusted:
        return NetworkGap(f"a program did not trust the run's certificate for {_join(evidence.distrusted)}")
    if not (missed := _join((*evidence.unanswered, *evidence.refused))):
        return None
    if evidence.network == "none":
        return NetworkGap(f"`network: none` refused {missed}")
    if evidence.network == "mocks":
        return NetworkGap(f"no mock answers {missed}")
    if evidence.network == "replay":
        return NetworkGap(f"the recording has no answer to {missed}")
    return NetworkGap(
        f"`network.allow` does not list {missed}, which the trial asked for", spoils_a_pass=True
    )


def _join(items: Sequence[str], between: str = ", ") -> str:
    rest = f" and {len(items) - _MAX_NAMED:,} more" if items[_MAX_NAMED:] else ""
    return between.join(items[:_MAX_NAMED]) + rest
