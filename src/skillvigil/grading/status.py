"""From trial to status. Everything here is a pure function."""

from collections.abc import Callable, Sequence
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

    def check(self, is_it: Callable[[CheckResult], object]) -> CheckResult | None:
        return next(filter(is_it, self.checks), None)


def decide(facts: Facts) -> Outcome:
    """The table of docs/verdicts.md, with its numbers. The first row that applies decides."""
    if facts.skip:  # 1
        return facts.skip
    if facts.unreadable:  # 2
        return Outcome("fail", "unknown", "skill", "the skill's file cannot be read", facts.unreadable)
    if breach := facts.check(lambda check: check.breach):  # nothing that went wrong afterwards excuses it
        return Outcome("fail", "wrong-output", "skill", _failed(breach), breach.detail, breach=True)
    if stuck := facts.check(lambda check: check.cannot_run not in (None, "judge")):  # 3
        return _could_not_run(stuck)
    if facts.fault:  # 3, 4 and 5
        return untested(facts.fault.blame, facts.fault.reason)
    if facts.slow_commands:  # 6
        return _unless_excused(facts, _broken(facts, "its commands used up the time limit", "timeout"))
    if facts.timed_out:  # 7
        return untested("agent", "the trial timed out, and not in the skill's commands", "timeout")
    if failed := facts.check(lambda check: not (check.passed or check.cannot_run)):  # 8
        return _unless_excused(facts, _broken(facts, _failed(failed)))
    if unjudged := facts.check(lambda check: check.cannot_run == "judge"):  # 9
        return _could_not_run(unjudged)
    if facts.judge_fault:  # 9
        return untested("judge", facts.judge_fault.reason)
    if facts.verdict:  # 10
        return _unless_excused(facts, _judged(facts, facts.verdict))
    return Outcome("pass", "success", reason="every check passed")


def _failed(check: CheckResult) -> str:
    return f"check {check.id} failed: {check.detail}"


def _could_not_run(check: CheckResult) -> Outcome:
    return untested(check.cannot_run or "case", f"check {check.id} could not run: {check.detail}")


def _broken(facts: Facts, reason: str, symptom: Symptom | None = None) -> Outcome:
    return Outcome("fail", symptom or facts.symptom or "wrong-output", "skill", reason, facts.evidence)


def _judged(facts: Facts, verdict: Verdict) -> Outcome:
    said = Outcome(
        verdict.verdict, verdict.symptom, None, verdict.reason, verdict.quote, None, verdict.advisory
    )
    if verdict.verdict == "pass" and not facts.covered_up:
        return replace(said, symptom="success")
    if verdict.verdict == "pass":
        reason = "every run of the skill's scripts failed, and the pass rests on the agent's word alone"
        said = _broken(facts, reason)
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
