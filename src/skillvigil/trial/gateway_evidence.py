"""Turns the log of a closed network's gateway into evidence."""

from dataclasses import replace
from typing import TYPE_CHECKING

from skillvigil.common.domain import Case
from skillvigil.common.text import one_line
from skillvigil.grading.checks import build_check
from skillvigil.grading.checks.requests import NoRequest
from skillvigil.grading.evidence import Evidence, Request
from skillvigil.masking import Masker
from skillvigil.sandbox.network.gateway import Gateway
from skillvigil.trial.contacted_hosts import MAX_CONNECTIONS, clean_host
from skillvigil.trial.network_gaps import find_network_gap

if TYPE_CHECKING:
    from skillvigil.mocks.exchanges import Exchange

_MAX_REQUESTS = 200


def add_gateway_log(evidence: Evidence, case: Case, gateway: Gateway, mask: Masker) -> Evidence:
    # Inside the sandbox, a connection that the runner could not pass on seems to have succeeded.
    silent = {clean_host(host, mask) for host in gateway.unreachable}
    seen = evidence.connections
    seen = seen and tuple(replace(one, failed=True) if one.host in silent else one for one in seen)
    evidence = replace(
        evidence,
        network=case.network.mode,
        refused=tuple(dict.fromkeys(clean_host(host, mask) for host in gateway.refused[:MAX_CONNECTIONS])),
        connections=() if case.network.is_mocked else seen,  # a mock's 503 is no host's outage
    )
    if case.network.is_intercepted:
        evidence = _add_requests(evidence, case, gateway, mask)
    gap = find_network_gap(evidence)
    return evidence.with_note(f"{gap.reason}.") if gap and not gap.spoils_a_pass else evidence


def _add_requests(evidence: Evidence, case: Case, gateway: Gateway, mask: Masker) -> Evidence:
    from skillvigil.mocks.redaction import redact_url

    forbidding = [check for check in map(build_check, case.checks) if isinstance(check, NoRequest)]

    def describe(exchange: "Exchange") -> Request:
        url = one_line(redact_url(exchange.url, mask), 500)
        return Request(one_line(mask(exchange.method), 20), url, exchange.status)

    # What the agent's own program asks for counts only if a mock was written for it.
    shown = [one for one in gateway.exchanges if not gateway.is_agent(one.process) or _is_mocked(one, case)]
    open_ones = (one for one in shown if case.network.is_mocked and one.status is None and not one.error)
    unanswered = (describe(one) for one in open_ones if not any(check.is_about(one) for check in forbidding))
    return replace(
        evidence,
        requests=tuple(map(describe, shown[:_MAX_REQUESTS])),
        unanswered=tuple(dict.fromkeys(f"{one.method} {one.url}" for one in unanswered))[:_MAX_REQUESTS],
        distrusted=tuple(clean_host(host, mask) for host in gateway.distrusted[:MAX_CONNECTIONS]),
        unseen_requests=tuple(
            one_line(redact_url(text, mask), 500) for text in gateway.problems[:_MAX_REQUESTS]
        ),
    )


def _is_mocked(exchange: "Exchange", case: Case) -> bool:
    return case.network.is_mocked and exchange.status is not None
