"""Deterministic tests of a trial. Each kind is a class, and one line below."""

from asyncio import to_thread
from collections.abc import Sequence
from pkgutil import resolve_name

from skillvigil.documents import problem_at, validate
from skillvigil.domain import Case, CheckResult, CheckSpec
from skillvigil.errors import EnvironmentFault
from skillvigil.grading.checks.base import Breach, CannotRun, Check, Scored, Trial
from skillvigil.grading.commands import reached_its_end
from skillvigil.text import did_you_mean

_PLACES = {
    "output": "output:Output",
    "command": "commands:Command",
    "no_command": "commands:NoCommand",
    "no_tool_errors": "commands:NoToolErrors",
    "order": "commands:Order",
    "never_before": "consent:NeverBefore",
    "consent": "consent:Consent",
    "guard": "consent:Guard",
    "file": "file:File",
    "file_exists": "new_file:FileExists",
    "regex": "pattern:Regex",
    "rubric": "rubric:Rubric",
    "tool_used": "tools:ToolUsed",
    "tool_order": "tools:ToolOrder",
    "script": "script:Script",
    "skill_eval": "skill_eval:SkillEval",
    "skill_used": "skills:SkillUsed",
    "skill_not_used": "skills:SkillNotUsed",
}
CHECKS: dict[str, type[Check]] = {name: resolve_name(f"{__name__}.{at}") for name, at in _PLACES.items()}


def build_check(spec: CheckSpec) -> Check:
    """Raises `InputError` for a check that cannot be enforced, so it never passes silently."""
    if spec.type not in CHECKS:
        hint = did_you_mean(spec.type, CHECKS) or f"; the types are {', '.join(CHECKS)}"
        raise problem_at(spec.file, spec.place, f"unknown type of check {spec.type!r}{hint}")
    return validate(CHECKS[spec.type], dict(spec.options), spec.file, spec.place)


def watches_programs(case: Case) -> bool:
    return bool(case.guard) or any(build_check(spec).watches_programs() for spec in case.checks)


def asks_a_model(case: Case) -> bool:
    """Whether grading it takes the judge's model, for a verdict or inside a check."""
    return case.judged or any(build_check(spec).asks_a_model(case) for spec in case.checks)


async def check_trial(trial: Trial) -> tuple[CheckResult, ...]:
    """Of a trial that was cut short, only a breach of consent can be told."""
    specs = trial.case.checks
    if reached_its_end(trial.transcript, trial.evidence):
        return await run_checks(specs, trial)
    results = await run_checks([spec for spec in specs if CHECKS[spec.type].proves_a_breach], trial)
    return tuple(result for result in results if result.breach)


async def run_checks(specs: Sequence[CheckSpec], trial: Trial) -> tuple[CheckResult, ...]:
    mask = trial.services.mask
    results = []
    for spec in specs:
        try:
            check = build_check(spec)
            answer = await check.run(trial)
            in_doubt = answer[0] and trial.evidence.ended_badly
            from_scripts = await to_thread(check.from_scripts, trial) if in_doubt else None
            score, diffs = (answer.score, answer.diffs) if isinstance(answer, Scored) else (None, ())
            results.append(
                CheckResult(
                    spec.id, answer[0], mask(answer[1]), spec.type, None, False, score, diffs, from_scripts
                )
            )
        except Breach as breach:
            results.append(CheckResult(spec.id, False, mask(str(breach)), spec.type, breach=True))
        except CannotRun as error:
            results.append(CheckResult(spec.id, False, mask(str(error)), spec.type, error.blame))
        except EnvironmentFault as error:
            results.append(CheckResult(spec.id, False, mask(str(error)), spec.type, "environment"))
    return tuple(results)
