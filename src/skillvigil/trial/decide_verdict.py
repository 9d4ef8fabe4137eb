"""Decides a trial's status and blame from its facts, without I/O. No other file sets them."""

from collections.abc import Sequence
from dataclasses import replace

from skillvigil.common.domain import (
    STATUSES_WORST_FIRST,
    Blame,
    CheckResult,
    Fault,
    Outcome,
    SkipKind,
    Status,
    Symptom,
    Verdict,
)
from skillvigil.grading.mcp_calls import ServerFault
from skillvigil.trial.facts import Facts
from skillvigil.trial.missing_requirements import MissingRequirement


def decide(facts: Facts) -> Outcome:
    """Follows the tables of docs/verdicts.md, whose rows the comments name. The first match decides."""
    if facts.skip:  # 1
        return facts.skip
    if facts.unreadable:  # 2
        return Outcome("fail", "unknown", "skill", "the skill's file cannot be read", facts.unreadable)
    if breach := facts.check(lambda check: check.breach):  # nothing that went wrong afterwards excuses it
        return Outcome("fail", "wrong-output", "skill", _failure_reason(breach), breach.detail, breach=True)
    if blocked := facts.check(lambda check: check.cannot_run not in (None, "judge")):  # 3
        return _could_not_run(blocked)
    if facts.fault and facts.server_fault:  # 4
        return _from_server_fault(facts, facts.fault, facts.server_fault)
    if facts.fault:  # 3, 4 and 5
        return untested(facts.fault.blame, facts.fault.reason)
    if facts.by_probe:
        return Outcome("pass", "success", reason="its probe matches the last full pass")
    if facts.slow_commands:  # 6
        slow = _fail_skill(facts, "its commands used up the time limit", "timeout")
        return _finish(facts, slow)
    if facts.timed_out and facts.slow_installs:  # 7
        reason = "the time went on installing packages; install them once with `setup` in skillvigil.yml"
        return untested("environment", reason, "timeout")
    if facts.timed_out:  # 8
        return untested("agent", "the trial timed out, and not in the skill's commands", "timeout")
    return _finish(facts, _apply_causes(facts, _grade(facts)))


def skipped(kind: SkipKind, reason: str) -> Outcome:
    return Outcome("skip", reason=reason, skip_kind=kind)


def untested(blame: Blame, reason: str, symptom: Symptom = "unknown", evidence: str = "") -> Outcome:
    return Outcome("error", symptom, blame, reason, evidence)


def flaky(failure: Outcome, reason: str) -> Outcome:
    return replace(failure, status="flaky", blame=None, reason=reason, host="", shared_file="")


def blame_agent_if_others_pass(outcome: Outcome, passed_with: Sequence[str]) -> Outcome:
    """A skill that works with one agent is not broken."""
    if outcome.status != "fail" or not passed_with:
        return outcome
    reason = f"{outcome.reason} (it passes with {', '.join(passed_with)})"
    return replace(outcome, blame="agent", reason=reason)


def severity(outcome: Outcome) -> tuple[int, bool]:
    """Sorts the worst first. Among failures, the skill's own come first."""
    return STATUSES_WORST_FIRST.index(outcome.status), outcome.blame != "skill"


def _from_server_fault(facts: Facts, fault: Fault, server: ServerFault) -> Outcome:
    if gap := facts.network_gap:  # K
        return untested("case", f"{gap.reason} ({fault.reason})", evidence=server.output)
    if fault.blame != "skill":
        return untested(fault.blame, fault.reason, evidence=server.output)
    return Outcome("fail", "unknown", "skill", fault.reason, server.output, shared_file=server.shared_file)


def _grade(facts: Facts) -> Outcome:
    """Returns the outcome from the checks and the judge alone, before rows A to C are applied."""
    if failed := facts.check(lambda check: not (check.passed or check.cannot_run)):  # 9
        return _fail_skill(facts, _failure_reason(failed))
    if unjudged := facts.check(lambda check: check.cannot_run == "judge"):  # 10
        return _could_not_run(unjudged)
    if facts.judge_fault and not facts.judge_is_optional:  # 10
        return untested("judge", facts.judge_fault.reason)
    if (verdict := facts.verdict) and (_blames_the_skill(verdict) or not facts.judge_is_optional):  # 11
        return _from_verdict(facts, verdict)
    return _require_proven_checks(facts, Outcome("pass", "success", reason="every check passed"))


def _blames_the_skill(verdict: Verdict) -> bool:
    return (verdict.verdict, verdict.blame) == ("fail", "skill") and not verdict.advisory


def _require_proven_checks(facts: Facts, passed: Outcome) -> Outcome:
    if facts.checks_unproven:  # D
        reason = "the skill's scripts failed, and what the checks found did not come from them"
        return _fail_skill(facts, reason)
    return passed


def _from_verdict(facts: Facts, verdict: Verdict) -> Outcome:
    said = Outcome(verdict.verdict, verdict.symptom, None, verdict.reason, verdict.quote)
    said = replace(said, advisory=verdict.advisory)
    if verdict.verdict == "pass" and not facts.quote_unproven:
        return replace(said, symptom="success")
    if verdict.verdict == "pass":  # D
        said = _fail_skill(facts, "the skill's scripts failed, and the pass rests on the agent's word alone")
    if verdict.advisory:
        doubt = f"the embedded judge, which is advisory, doubts it: {said.reason}"
        base = Outcome("pass", "success") if facts.checks else untested("judge", "")
        advised = replace(base, reason=doubt, evidence=said.evidence, advisory=True)
        return _require_proven_checks(facts, advised) if facts.checks else advised
    symptom = "wrong-output" if said.symptom == "success" else said.symptom
    blame = "skill" if facts.crashed or verdict.verdict == "pass" else verdict.blame  # E
    if said.status == "skip" and not facts.crashed and blame in ("skill", "case"):
        return replace(said, blame="case", skip_kind="case")
    if said.status == "skip" and facts.crashed:
        return _fail_skill(facts, f"a script of the skill crashed; the judge said: {said.reason}")
    status: Status = "fail" if blame in ("skill", "agent") else "error"
    return replace(said, status=status, blame=blame, symptom=symptom)


def _apply_causes(facts: Facts, outcome: Outcome) -> Outcome:
    """Rows A to C: a missing requirement, or a crash that the agent worked around."""
    missing = facts.missing
    if missing and (missing.decides or outcome.status in ("fail", "skip") or outcome.blame == "environment"):
        return _from_missing_requirement(missing)
    if facts.workaround and (outcome.status != "fail" or facts.quote_unproven or facts.checks_unproven):
        return replace(_fail_skill(facts, facts.workaround), evidence=facts.diff or facts.evidence)
    return outcome


def _from_missing_requirement(missing: MissingRequirement) -> Outcome:
    if missing.is_named:
        reason = f"the skill needs {missing.name}, which the trial lacks: {missing.remedy}"
        return untested("environment", reason, "cli-missing", missing.line)
    reason = f"its script needs {missing.name}, which is not installed, and which the skill never names"
    return Outcome("fail", "cli-missing", "skill", reason, missing.line)


def _finish(facts: Facts, outcome: Outcome) -> Outcome:
    gap = facts.network_gap
    if gap and (outcome.status in ("fail", "skip") or outcome.blame == "environment"):  # K
        return untested("case", f"{gap.reason} ({outcome.reason})", outcome.symptom, outcome.evidence)
    if gap and gap.spoils_a_pass and outcome.status == "pass":  # K
        return untested("case", gap.reason)
    outcome = _apply_excuses(facts, outcome)
    if facts.scripts_unused and outcome.status in ("pass", "fail"):  # J
        reason = "the agent ran none of the skill's scripts, although it was asked to"
        return untested("agent", reason if outcome.status == "pass" else f"{reason} ({outcome.reason})")
    return _name_the_source(facts, outcome)


def _apply_excuses(facts: Facts, outcome: Outcome) -> Outcome:
    """Rows F to I: causes outside the skill that change a failure's status or reason."""
    known = facts.circumstances
    if outcome.status == "skip" and known.excuse and known.excuse.blame == "agent":
        outcome = replace(outcome, status="fail")  # the agent never tried, so the case is not to blame
    if outcome.status != "fail":
        return outcome
    if known.excuse:
        return untested(known.excuse.blame, f"{known.excuse.reason} ({outcome.reason})")
    # A command that hangs may be waiting for a network that is not there, or for a login.
    cause = (facts.symptom or "network-error") if outcome.symptom == "timeout" else outcome.symptom
    # A judge may report the answer that the agent then invented, rather than the network error.
    if "network-error" in (cause, facts.symptom) and known.offline:
        return replace(outcome, status="error", blame="environment", reason="the runner itself is offline")
    if cause == "auth-failure" and known.lacks_credential and known.passed_without_credential:
        reason = f"it used to pass with no credential, and now needs one ({outcome.reason})"
        return replace(outcome, reason=reason)
    if cause == "auth-failure" and known.lacks_credential:
        reason = f"it needs a credential that nobody supplied; declare it under `env` ({outcome.reason})"
        return replace(outcome, status="skip", blame="environment", reason=reason, skip_kind="requirement")
    return outcome


def _name_the_source(facts: Facts, outcome: Outcome) -> Outcome:
    """Adds the host or the shared file that a failure comes from, which other skills may have in common."""
    if outcome.status != "fail" or outcome.blame != "skill":
        return outcome
    if (failure := facts.host_failure) and outcome.symptom != "cli-missing":
        return replace(outcome, reason=f"{failure}: {outcome.reason}", host=failure.host)
    return replace(outcome, shared_file=facts.shared_file)


def _failure_reason(check: CheckResult) -> str:
    return f"check {check.id} failed: {check.detail}"


def _could_not_run(check: CheckResult) -> Outcome:
    return untested(check.cannot_run or "case", f"check {check.id} could not run: {check.detail}")


def _fail_skill(facts: Facts, reason: str, symptom: Symptom | None = None) -> Outcome:
    return Outcome("fail", symptom or facts.symptom or "wrong-output", "skill", reason, facts.evidence)
