"""Runs a case's checks on what a probe's commands printed and wrote, in place of an agent's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillvigil.common.domain import Case, CheckResult, CheckSpec, Message, ToolUse, Transcript
from skillvigil.common.text import word_key
from skillvigil.grading.checks import build_check, check_trial
from skillvigil.grading.checks.base import Trial
from skillvigil.grading.checks.output import CONDITIONS

# The other checks are about what the agent did, or need a model.
_REPLAYABLE = ("output", "regex", "file", "file_exists", "any_file", "script", "skill_eval")


def replayable_checks(case: Case) -> tuple[CheckSpec, ...]:
    # In a probe, the commands' output is the answer.
    checks = (replace(spec, type="output") if spec.type == "script_output" else spec for spec in case.checks)
    specs = (spec for spec in checks if spec.type in _REPLAYABLE)
    without_model = (spec for spec in specs if not build_check(spec).needs_judge_model(case))
    return tuple(replace(part, leeway=None) for spec in without_model for part in _split_conditions(spec))


def needs_workspace(spec: CheckSpec) -> bool:
    reads_the_answer = spec.type == "regex" and spec.options.get("target", "last_message") == "last_message"
    return not (spec.type == "output" or reads_the_answer)


async def check_commands(
    trial: Trial, specs: Sequence[CheckSpec], commands: Sequence[ToolUse]
) -> tuple[CheckResult, ...]:
    """`commands` are those whose output counts. Their secrets must not be masked."""
    answer = Message("agent", "\n".join(tool.output for tool in commands))
    transcript = Transcript((*commands, answer))
    case = replace(trial.case, checks=tuple(specs))
    return await check_trial(replace(trial, case=case, transcript=transcript, unmasked=transcript))


def _split_conditions(spec: CheckSpec) -> Iterator[CheckSpec]:
    """The commands' output may satisfy one part of a check, while another is about the agent's wording."""
    if spec.type != "output":
        yield spec
        return
    check = build_check(spec)
    modes = {key: value for key, value in spec.options.items() if word_key(key) == "ignorecase"}
    conditions = [{key: text, **modes} for key in CONDITIONS for text in getattr(check, key)]
    for number, options in enumerate(conditions, 1):
        yield replace(spec, id=f"{spec.id}#{number}" if len(conditions) > 1 else spec.id, options=options)
