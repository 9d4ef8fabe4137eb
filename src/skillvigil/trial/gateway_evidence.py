"""Turns the log of a closed network's gateway into evidence."""

from dataclasses import replace

from skillvigil.common.domain import Case
from skillvigil.grading.evidence import Evidence
from skillvigil.masking import Masker
from skillvigil.sandbox.network.gateway import Gateway
from skillvigil.trial.contacted_hosts import MAX_CONNECTIONS, clean_host
from skillvigil.trial.network_gaps import find_network_gap


def add_gateway_log(evidence: Evidence, case: Case, gateway: Gateway, mask: Masker) -> Evidence:
    # Inside the sandbox, a connection that the runner could not pass on seems to have succeeded.
    silent = {clean_host(host, mask) for host in gateway.unreachable}
    seen = evidence.connections
    evidence = replace(
        evidence,
        network=case.network.mode,
        refused=tuple(dict.fromkeys(clean_host(host, mask) for host in gateway.refused[:MAX_CONNECTIONS])),
        connections=seen and tuple(replace(one, failed=True) if one.host in silent else one for one in seen),
    )
    gap = find_network_gap(evidence)
    return evidence.with_note(f"{gap.reason}.") if gap and not gap.spoils_a_pass else evidence
