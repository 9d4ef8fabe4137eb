"""The steps of a trial, in order: act, collect evidence, check, judge, decide."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from skillvigil.agents.base import Agent, AgentTask
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Case, CheckResult, Fault, Skill, SkillSnapshot, Transcript
from skillvigil.common.log import log
from skillvigil.grading.checks import check_trial
from skillvigil.grading.checks.base import CheckServices, Trial
from skillvigil.grading.command_analysis import trial_completed
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge import Judge, Judgement
from skillvigil.grading.mcp_calls import describe_failures, describe_servers
from skillvigil.sandbox.workspace import Workspace
from skillvigil.trial.collect_evidence import collect_evidence, start_observing
from skillvigil.trial.facts import Circumstances, gather_facts
from skillvigil.trial.result import TrialResult
from skillvigil.trial.run_agent import run_agent
from skillvigil.trial.script_runs import printed_by_each
from skillvigil.trial.second_opinion import reason_for_second_opinion
from skillvigil.trial.unused_skill import find_excuse

_BUILTIN_TOOLS = "A shell, and a tool that loads a skill. It cannot view pictures or start other agents."
_CLI_TOOLS = "Those of an agent CLI, such as a shell and tools for files."


@dataclass(frozen=True, slots=True)
class TrialSpec:
    skill: Skill
    skill_snapshot: SkillSnapshot
    case: Case
    agent: Agent
    task: AgentTask
    limit_sec: float
    has_secret: bool = False
    small_model: bool = False


@dataclass(frozen=True, slots=True)
class CheckedTrial:
    """A trial after its checks, which is all that the judge needs. A run folder holds enough to make one."""

    skill_snapshot: SkillSnapshot
    case: Case
    transcript: Transcript
    evidence: Evidence
    checks: tuple[CheckResult, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    circumstances: Circumstances = field(default_factory=Circumstances)


async def run_trial(spec: TrialSpec, workspace: Workspace, services: CheckServices) -> TrialResult:
    """`workspace` must be new. It is removed while the judge is asked."""
    skill_snapshot, case = spec.skill_snapshot, spec.case
    async with workspace:
        recorder = Recorder(services.mask, spec.limit_sec)
        script_log = start_observing(skill_snapshot, workspace, recorder)
        script_log.observes_output = any(check.type == "script_output" for check in case.checks)
        fault = await run_agent(spec.agent, spec.task, case, workspace, recorder)
        transcript, unmasked = recorder.transcript(fault), recorder.unmasked(fault)
        evidence, files = await collect_evidence(
            skill_snapshot, case, unmasked, workspace, script_log, spec.has_secret
        )
        evidence = replace(evidence, tools=_describe_tools(spec.agent, transcript))
        evidence = reduce(Evidence.with_note, describe_failures(transcript), evidence)
        trial = Trial(spec.skill, skill_snapshot, case, transcript, workspace, services, evidence, unmasked)
        trial = replace(trial, printed=printed_by_each(script_log, evidence))
        gateway = workspace.gateway if script_log.started_at else None  # not that of a scaffold
        checks = await check_trial(replace(trial, requests=gateway.exchanges if gateway else ()))
        await workspace.discard()
        excuse = find_excuse(trial, was_told=spec.task.intended is not None, small_model=spec.small_model)
        checked = CheckedTrial(
            skill_snapshot, case, transcript, evidence, checks, files, Circumstances(excuse=excuse)
        )
        result = await grade(checked, services)
    if gateway and case.network.mode == "record":
        return replace(result, exchanges=[e for e in gateway.exchanges if not gateway.is_agent(e.process)])
    return result


def _describe_tools(agent: Agent, transcript: Transcript) -> str:
    servers = describe_servers(transcript)
    if isinstance(agent, Builtin):
        return f"{_BUILTIN_TOOLS} {servers}".strip()
    return f"{_CLI_TOOLS} {servers or 'It has no MCP server.'}"


async def grade(trial: CheckedTrial, services: CheckServices, judged: bool | None = None) -> TrialResult:
    """Asks the judge, unless the checks have decided. `judged` is for a case that has lost its checks."""
    judgement, doubt = Judgement(), None
    is_open = trial_completed(trial.transcript, trial.evidence) and all(c.passed for c in trial.checks)
    if is_open and (trial.case.judged if judged is None else judged):
        judgement = await _ask(services.judge, trial, services)
        services.report_health(judgement.fault)
    elif is_open and (
        doubt := reason_for_second_opinion(trial.skill_snapshot, trial.case, trial.transcript, trial.evidence)
    ):
        judgement = await _ask(await services.optional_judge(), trial, services)
        if not judgement.verdict:
            note = f"{doubt}, so it may have corrected a wrong result. No judge could be asked about that."
            trial = replace(trial, evidence=trial.evidence.with_note(note))
    facts = gather_facts(
        trial.skill_snapshot,
        trial.case,
        trial.transcript,
        trial.evidence,
        trial.checks,
        judgement,
        trial.circumstances,
    )
    facts = replace(facts, judge_is_optional=bool(doubt))
    for check in trial.checks:
        log.debug("check %s %s: %s", check.id, "passed" if check.passed else "failed", check.detail)
    if verdict := judgement.verdict:
        log.debug("judge: %s: %s", verdict.verdict, verdict.reason)
    usage = services.usage + judgement.usage
    kept = {file.path for file in trial.evidence.files if file.kept}
    files = {path: data for path, data in trial.files.items() if path in kept}
    return TrialResult(
        trial.transcript, trial.evidence, facts, files, usage, judgement.unseen, judgement.unread
    )


async def _ask(judge: Judge | None, trial: CheckedTrial, services: CheckServices) -> Judgement:
    if not judge:
        return Judgement(fault=Fault("judge", services.why_no_judge))
    return await judge.judge(trial.skill_snapshot, trial.case, trial.transcript, trial.evidence, trial.files)
