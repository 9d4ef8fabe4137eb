"""From trial to status. Everything here is a pure function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillvigil.domain import WORST_FIRST, CheckResult, Fault, Outcome, Symptom, Verdict, untested


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known of one trial. The defaults say that nothing was in the way."""

    skip: Outcome | None = None
    unreadable: str | None = None  # the skill's file
    fault: Fault | None = None  # of the case, the environment or the agent
    slow_commands: bool = False
    timed_out: bool = False
    checks: tuple[CheckResult, ...] = ()
    judge_fault: Fault | None = None
    verdict: Verdict | None = None
    covered_up: bool = False  # every run of its scripts failed, and the verdict does not rest on their output
    symptom: Symptom | None = None  # as the commands' output shows it
    evidence: str = ""  # from the commands' output
    offline: bool = False
    lacks_credential: bool = False


def decide(facts: Facts) -> Outcome:
    """The table of docs/verdicts.md. The first row that applies decides."""
    breach = next((check for check in facts.checks if check.breach), None)
    stuck = next((check for check in facts.checks if check.cannot_run not in (None, "judge")), None)
    failed = next((check for check in facts.checks if not (check.passed or check.cannot_run)), None)
    unjudged = next((check for check in facts.checks if check.cannot_run == "judge"), None)
    if facts.skip:
        return facts.skip
    if facts.unreadable:
        return Outcome("fail", "unknown", "skill", "the skill's file cannot be read", facts.unreadable)
    if breach:  # nothing that went wrong afterwards excuses it
        reason = f"check {breach.id} failed: {breach.detail}"
        return Outcome("fail", "wrong-output", "skill", reason, breach.detail, breach=True)
    if stuck and stuck.cannot_run:
        return untested(stuck.cannot_run, f"check {stuck.id} could not run: {stuck.detail}")
    if facts.fault:
        return untested(facts.fault.blame, facts.fault.reason)
    if facts.slow_commands:
        return _unless_excused(facts, _broken(facts, "timeout", "its commands used up the time limit"))
    if facts.timed_out:
        return untested("agent", "the trial timed out, and not in the skill's commands", "timeout")
    if failed:
        reason = f"check {failed.id} failed: {failed.detail}"
        return _unless_excused(facts, _broken(facts, facts.symptom or "wrong-output", reason))
    if unjudged:
        return untested("judge", f"check {unjudged.id} could not run: {unjudged.detail}")
    if facts.judge_fault:
        return untested("judge", facts.judge_fault.reason)
    if facts.verdict:
        return _unless_excused(facts, _judged(facts, facts.verdict))
    return Outcome("pass", "success", reason="every check passed")


def _broken(facts: Facts, symptom: Symptom, reason: str) -> Outcome:
    return Outcome("fail", symptom, "skill", reason, facts.evidence)


def _judged(facts: Facts, verdict: Verdict) -> Outcome:
    said = Outcome(
        verdict.verdict, verdict.symptom, None, verdict.reason, verdict.quote, None, verdict.advisory
    )
    if verdict.verdict == "pass" and not facts.covered_up:
        return replace(said, symptom="success")
    if verdict.verdict == "pass":
        reason = "every run of the skill's scripts failed, and the pass rests on the agent's word alone"
        said = _broken(facts, facts.symptom or "wrong-output", reason)
    if verdict.advisory:
        doubt = f"the embedded judge, which is advisory, doubts it: {said.reason}"
        rests_on = Outcome("pass", "success") if facts.checks else Outcome("error", blame="judge")
        return replace(rests_on, reason=doubt, evidence=said.evidence, advisory=True)
    if said.status == "skip":
        return replace(said, blame="case", skip_kind="case")
    return replace(said, blame="skill", symptom="wrong-output" if said.symptom == "success" else said.symptom)


def _unless_excused(facts: Facts, outcome: Outcome) -> Outcome:
    if outcome.status != "fail":
        return outcome
    # A command that hangs may be waiting for a network that is not there, or for a login.
    cause = (facts.symptom or "network-error") if outcome.symptom == "timeout" else outcome.symptom
    # A judge may name the made-up answer that followed, and not the network's failure.
    if "network-error" in (cause, facts.symptom) and facts.offline:
        return replace(outcome, status="error", blame="environment", reason="the runner itself is offline")
    if cause == "auth-failure" and facts.lacks_credential:
        reason = f"it needs a credential that nobody supplied; declare it under `env` ({outcome.reason})"
        return replace(outcome, status="skip", blame="environment", reason=reason, skip_kind="requirement")
    return outcome


def settle(trials: Sequence[Outcome], confirm: int) -> tuple[Outcome, int]:
    """A case's outcome, and which of its trials shows it best."""
    statuses = [trial.status for trial in trials]
    if "fail" not in statuses:
        return trials[0], 0
    shown = next((n for n, trial in enumerate(trials) if trial.breach), statuses.index("fail"))
    failure, failures = trials[shown], statuses.count("fail")
    if failure.breach:
        return failure, shown
    if "pass" in statuses:
        reason = f"failed {failures} of {len(trials)} trials: {failure.reason}"
        return replace(failure, status="flaky", blame=None, reason=reason), shown
    if failures > confirm:
        return failure, shown
    other = next((trial for trial in trials if trial.status != "fail"), None)
    why = other.reason if other else "the run or its budget ended first"
    reason = f"it failed ({failure.reason}), but that could not be confirmed: {why}"
    return replace(
        failure, status="error", blame=(other and other.blame) or "environment", reason=reason
    ), shown


def beside_other_agents(outcome: Outcome, passed_with: Sequence[str]) -> Outcome:
    """A skill that works with one agent is not broken."""
    if outcome.status != "fail" or not passed_with:
        return outcome
    return replace(
        outcome, blame="agent", reason=f"{outcome.reason} (it passes with {', '.join(passed_with)})"
    )


def severity(outcome: Outcome) -> tuple[int, bool]:
    """Sorts the worst first. Among failures, the skill's own come first."""
    return WORST_FIRST.index(outcome.status), outcome.blame != "skill"
