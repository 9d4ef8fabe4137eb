"""Deterministic tests of a trial. Each kind is a class, and one line below."""

from collections.abc import Sequence

from skillvigil.documents import problem_at, validate
from skillvigil.domain import CheckResult, CheckSpec
from skillvigil.errors import EnvironmentFault
from skillvigil.grading.checks import commands, file, output, script, skills
from skillvigil.grading.checks.base import CannotRun, Check, Trial
from skillvigil.text import did_you_mean

CHECKS: dict[str, type[Check]] = {
    "output": output.Output,
    "command": commands.Command,
    "no_command": commands.NoCommand,
    "no_tool_errors": commands.NoToolErrors,
    "file": file.File,
    "script": script.Script,
    "skill_used": skills.SkillUsed,
    "skill_not_used": skills.SkillNotUsed,
}


def build_check(spec: CheckSpec) -> Check:
    """Raises `InputError` for a check that cannot be enforced, so it never passes silently."""
    if spec.type not in CHECKS:
        hint = did_you_mean(spec.type, CHECKS) or f"; the types are {', '.join(CHECKS)}"
        raise problem_at(spec.file, spec.place, f"unknown type of check {spec.type!r}{hint}")
    return validate(CHECKS[spec.type], dict(spec.options), spec.file, spec.place)


async def run_checks(specs: Sequence[CheckSpec], trial: Trial) -> tuple[CheckResult, ...]:
    mask = trial.workspace.stage.mask
    results = []
    for spec in specs:
        try:
            passed, detail = await build_check(spec).run(trial)
            results.append(CheckResult(spec.id, passed, mask(detail), spec.type))
        except CannotRun as error:
            results.append(CheckResult(spec.id, False, mask(str(error)), spec.type, error.blame))
        except EnvironmentFault as error:
            results.append(CheckResult(spec.id, False, mask(str(error)), spec.type, "environment"))
    return tuple(results)
