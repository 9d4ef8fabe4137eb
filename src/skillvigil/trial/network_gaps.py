"""Finds what a trial with a closed network asked for and did not get."""

from dataclasses import dataclass

from skillvigil.grading.evidence import Evidence

_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class NetworkGap:
    reason: str
    spoils_a_pass: bool = False


def find_network_gap(evidence: Evidence) -> NetworkGap | None:
    if not evidence.refused:
        return None
    hosts = _join(evidence.refused)
    if evidence.network == "none":
        return NetworkGap(f"`network: none` refused {hosts}")
    return NetworkGap(f"`network.allow` does not list {hosts}, which the trial asked for", spoils_a_pass=True)


def _join(items: tuple[str, ...]) -> str:
    rest = f" and {len(items) - _MAX_NAMED:,} more" if items[_MAX_NAMED:] else ""
    return ", ".join(items[:_MAX_NAMED]) + rest
