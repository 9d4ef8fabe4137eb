"""Makes a plan's smoke cases ask for what their skills' documented commands do.

Finding the commands costs more than all the rest of planning, so it waits until a prompt is used or shown.
"""

from dataclasses import replace

from skillvigil.common import signals
from skillvigil.planning.plan import Plan, Target
from skillvigil.skills.cases.generated import smoke_case


def with_smoke_commands(plan: Plan) -> Plan:
    return replace(plan, targets=tuple(_with_commands(target, plan) for target in plan.targets))


def _with_commands(target: Target, plan: Plan) -> Target:
    case, skill = target.cases[0], target.skill  # a smoke case is its skill's only case
    if not case.smoke or not target.runnable or signals.stop_requested():
        return target
    from skillvigil.skills.cases.smoke_commands import find_smoke_commands  # its patterns are slow to compile

    override = plan.project.override_of(skill)
    if override.test_path or not (commands := find_smoke_commands(skill)):
        return target
    prompt = smoke_case(skill, override, commands).prompt
    return replace(target, cases=(replace(case, prompt=prompt, needs_script=True),))
