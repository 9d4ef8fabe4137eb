"""Registers and runs checks. To add a type, write a `Check` subclass and list it below."""

from asyncio import to_thread
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name

from skillvigil.common.domain import Case, CheckResult, CheckSpec
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import did_you_mean
from skillvigil.grading.checks.base import CannotRun, Check, ConsentBreach, ScoredAnswer, Trial
from skillvigil.grading.command_analysis import trial_completed
from skillvigil.parsing import error_at, validate

_CLASSES = {
    "output": "output:Output",
    "script_output": "script_output:ScriptOutput",
    "command": "commands:CommandCheck",
    "no_command": "commands:NoCommand",
    "no_tool_errors": "commands:NoToolErrors",
    "order": "commands:OrderCheck",
    "never_before": "consent:NeverBefore",
    "consent": "consent:Consent",
    "guard": "consent:Guard",
    "file": "file:FileCheck",
    "file_exists": "file_exists:FileExists",
    "any_file": "any_file:AnyFile",
    "regex": "regex:Regex",
    "rubric": "rubric:Rubric",
    "tool_used": "tool_calls:ToolUsed",
    "tool_order": "tool_calls:ToolOrder",
    "request": "requests:RequestCheck",
    "no_request": "requests:NoRequest",
    "script": "script:Script",
    "skill_eval": "skill_eval:SkillEval",
    "skill_used": "skill_used:SkillUsed",
    "skill_not_used": "skill_used:SkillNotUsed",
}
CHECKS: dict[str, type[Check]] = {name: resolve_name(f"{__name__}.{at}") for name, at in _CLASSES.items()}


def build_check(spec: CheckSpec) -> Check:
    """Raises `InputError` for an invalid check, so that it never passes silently."""
    if spec.type not in CHECKS:
        hint = did_you_mean(spec.type, CHECKS) or f"; the types are {', '.join(CHECKS)}"
        raise error_at(spec.file, spec.place, f"unknown type of check {spec.type!r}{hint}")
    return validate(CHECKS[spec.type], dict(spec.options), spec.file, spec.place)


def needs_program_monitor(case: Case) -> bool:
    return bool(case.guard) or any(build_check(spec).needs_program_monitor() for spec in case.checks)


def needs_judge_model(case: Case) -> bool:
    return case.judged or any(build_check(spec).needs_judge_model(case) for spec in case.checks)


async def check_trial(trial: Trial) -> tuple[CheckResult, ...]:
    """Runs the case's checks. For a trial that was cut short, reports only breaches of consent."""
    specs = trial.case.checks
    if trial_completed(trial.transcript, trial.evidence):
        return _with_leeway(specs, tuple([await _run_check(spec, trial) for spec in specs]))
    results = [await _run_check(spec, trial) for spec in specs if CHECKS[spec.type].can_prove_breach]
    return tuple(result for result in results if result.breach)


def _with_leeway(specs: Sequence[CheckSpec], results: tuple[CheckResult, ...]) -> tuple[CheckResult, ...]:
    failed = {spec.leeway for spec, result in zip(specs, results, strict=True) if not result.passed}
    within = None not in failed and sum(leeway.cost for leeway in failed if leeway) < 1 + 1e-9
    if not within:
        return results
    return tuple(
        r
        if r.passed or r.cannot_run
        else replace(r, passed=True, detail=f"{r.detail}; the threshold allows it")
        for r in results
    )


async def _run_check(spec: CheckSpec, trial: Trial) -> CheckResult:
    mask = trial.services.mask
    try:
        check = build_check(spec)
        answer = await check.run(trial)
        passed, detail = answer[0], mask(answer[1])
        in_doubt = passed and trial.evidence.scripts_failed
        from_scripts = await to_thread(check.from_scripts, trial) if in_doubt else None
        score, diffs = (answer.score, answer.diffs) if isinstance(answer, ScoredAnswer) else (None, ())
        return CheckResult(spec.id, passed, detail, spec.type, None, False, score, diffs, from_scripts)
    except ConsentBreach as breach:
        return CheckResult(spec.id, False, mask(str(breach)), spec.type, breach=True)
    except CannotRun as error:
        return CheckResult(spec.id, False, mask(str(error)), spec.type, error.blame)
    except EnvironmentFault as error:
        return CheckResult(spec.id, False, mask(str(error)), spec.type, "environment")
