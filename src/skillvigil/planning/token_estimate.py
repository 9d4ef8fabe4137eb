"""Estimates the tokens that a plan will use if every case passes on its first trial."""

from skillvigil.planning.plan import Plan
from skillvigil.planning.skill_catalog import SIBLINGS, is_about_choosing

_BYTES_PER_TOKEN = 4
_AGENT_CALLS = 3  # load the skill, run a command, answer
_SYSTEM_PROMPT = 1_500  # bytes of instructions and tools, in each call
_JUDGE_PROMPT = 3_000
_TRANSCRIPT = 4_000


def estimate_tokens(plan: Plan) -> int:
    skills, settings = plan.project.skills, plan.project.settings
    listed = min(len(skills), 1 + (SIBLINGS if settings.siblings is None else settings.siblings))
    description = sum(len(skill.description.encode()) for skill in skills) // len(skills)
    size = 0
    for target in plan.targets:
        body = len(target.skill.body.encode())
        for case in target.runnable:
            catalog = description * (listed if is_about_choosing(target.skill, case) else 1)
            size += _AGENT_CALLS * (_SYSTEM_PROMPT + catalog + len(case.prompt.encode()))
            size += (_AGENT_CALLS - 1) * body + _TRANSCRIPT
            size += _JUDGE_PROMPT + body + _TRANSCRIPT if case.judged else 0
            for oracle in (oracle for oracle in case.oracles.values() if not oracle.script):
                size += _AGENT_CALLS * (_SYSTEM_PROMPT + len(oracle.skill.body.encode())) + _TRANSCRIPT
    trials = len(set(settings.agent)) * settings.repeat * (2 if settings.baseline else 1)
    tokens = size * trials // _BYTES_PER_TOKEN
    return int(float(f"{tokens:.2g}"))
