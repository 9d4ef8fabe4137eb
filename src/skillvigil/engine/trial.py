"""One trial: the agent's turn, the checks, the judge and the record."""

import re
import signal
import time
from dataclasses import dataclass, replace
from functools import cached_property

from skillvigil.agents import TYPES
from skillvigil.agents.base import Agent, AgentError, Task
from skillvigil.agents.recorder import Recorder
from skillvigil.domain import Brief, Case, CheckResult, Fault, Message, Outcome, Reply, Transcript, Usage
from skillvigil.engine.job import Job, layout_of, limit_of
from skillvigil.engine.network import Network
from skillvigil.engine.planning.plan import Target
from skillvigil.engine.scaffold import prepare
from skillvigil.errors import EnvironmentFault
from skillvigil.grading.checks import build_check, check_trial, watches_programs
from skillvigil.grading.checks.base import Services, Trial
from skillvigil.grading.evidence import has_failed, script_runs, telling_command
from skillvigil.grading.facts import gather, needs_judge
from skillvigil.grading.judge import Judge, Judgement
from skillvigil.grading.status import Facts, decide
from skillvigil.llm import ProviderError
from skillvigil.records.folder import trial_dir
from skillvigil.records.formats import TrialRecord
from skillvigil.records.results import Key
from skillvigil.sandbox.disk import MAX_DISK, could_be_filled
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.watch import Watch
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import cut_middle

_EXCERPT = 4000
_NO_ROOM = re.compile("o space left on device|Disk quota exceeded")
# As a shell reports SIGXFSZ. A service may refuse an upload in the same words.
_TOO_LARGE = re.compile(
    r"(?m): line \d+: +\d+ File size limit exceeded|^File size limit exceeded(?:$| ?\(core)"
)
_CREDENTIAL = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


@dataclass(frozen=True)
class Graded:
    transcript: Transcript
    judgement: Judgement
    facts: Facts
    spent_by_checks: Usage = Usage()
    replayed: Outcome | None = None  # what a probe showed; the table is not asked

    @cached_property
    def outcome(self) -> Outcome:
        return self.replayed or decide(self.facts)


async def perform(
    job: Job,
    brief: Brief,
    agent: Agent,
    task: Task,
    stage: Stage,
    default_limit: float,
    services: Services | None = None,
) -> tuple[Transcript, tuple[CheckResult, ...]]:
    """Lets the agent work, then runs the checks on what it left."""
    target, case, limit = job.target, job.case, limit_of(job, default_limit)
    async with Workspace(stage, layout_of(job)) as workspace:
        transcript = await converse(agent, task, case, workspace, limit)
        trial = Trial(target.skill, brief, case, transcript, workspace, services or Services(stage.mask))
        return transcript, await check_trial(trial)


async def converse(agent: Agent, task: Task, case: Case, workspace: Workspace, limit: float) -> Transcript:
    recorder = Recorder(workspace.stage.mask, limit)
    watch = Watch(case.guard, recorder.add)
    try:
        if fault := _wrong_agent(agent, case) or await prepare(case, workspace):
            return recorder.transcript(fault)
        if watches_programs(case):
            workspace.watch = watch
            await workspace.start()  # where nothing can be observed, no model is paid
        async with recorder.on_the_clock(), agent.session(task, workspace, recorder) as say:
            for turn in (Reply(case.prompt, case.consent), *case.replies):
                if turn.consent:
                    watch.grant_consent()
                recorder.add(Message("user", turn.say))
                await say(turn.say)
    except ProviderError as error:
        return recorder.transcript(error.as_fault("agent"))
    except AgentError as error:
        return recorder.transcript(Fault("agent", str(error)))
    except EnvironmentFault as error:
        return recorder.transcript(Fault("environment", str(error)))
    finally:
        workspace.watch = None  # a check's own script is not the agent
    transcript = recorder.transcript(None)
    # Silence would otherwise pass every check that forbids something.
    if not (transcript.timed_out or transcript.answers or transcript.tools):
        return replace(transcript, fault=Fault("agent", "the agent did and said nothing"))
    return transcript


def _wrong_agent(agent: Agent, case: Case) -> Fault | None:
    for spec in case.checks:
        if (kind := build_check(spec).needs_agent()) and not isinstance(agent, TYPES[kind]):
            return Fault("case", f"{spec.id} counts calls of a tool that only `--agent {kind}` has")
    return None


async def grade(
    brief: Brief, case: Case, transcript: Transcript, checks: tuple[CheckResult, ...], judge: Judge | None
) -> Graded:
    judgement = Judgement()
    if needs_judge(case, transcript, checks):
        absent = Judgement(fault=Fault("judge", "no judge was available"))
        judgement = await judge.judge(brief, case, transcript) if judge else absent
    return Graded(transcript, judgement, gather(brief, case, transcript, checks, judgement))


async def with_circumstances(graded: Graded, target: Target, network: Network) -> Graded:
    """Before a skill is blamed: is a service down, the runner offline, or a credential missing?"""
    said = f"{graded.facts.evidence} {graded.outcome.reason}"
    unset = [name for name in target.settings.env.optional if name not in target.secrets]
    fixed = any(map(_CREDENTIAL.search, target.settings.env.set))  # such as a public demo key
    lacks = not (target.secrets or target.home_files or fixed) or any(name in said for name in unset)
    facts = replace(graded.facts, lacks_credential=lacks)
    if graded.outcome.status == "fail" and not graded.outcome.breach:
        fault = _full_disk(graded.transcript)
        facts = replace(
            facts, fault=fault or await network.service_down(target.settings.services, fresh=True)
        )
        if decide(replace(facts, offline=True)) != decide(facts):
            facts = replace(facts, offline=await network.offline())
    return replace(graded, facts=facts, transcript=replace(graded.transcript, fault=facts.fault))


def _full_disk(transcript: Transcript) -> Fault | None:
    """A program that meets a full disk often tidies up, so that afterwards only its words show it."""
    for tool in transcript.commands:
        # A log or a manual that a command merely prints may hold them too.
        if _NO_ROOM.search(tool.output) and (has_failed(tool) or could_be_filled()):
            return Fault("environment", "the disk was full during a command")
        if tool.exit_code == 128 + signal.SIGXFSZ or _TOO_LARGE.search(tool.output):
            return Fault("environment", f"a file went past a trial's limit of {MAX_DISK >> 30} GiB")
    return None


def allowing_for_a_small_model(graded: Graded, brief: Brief) -> Graded:
    """It may pick another skill, or make a result up. That shows nothing about this skill."""
    outcome, transcript = graded.outcome, graded.transcript
    loaded = any(tool.skill == brief.path for tool in transcript.tools)
    used = script_runs(transcript, brief) if brief.scripts else loaded
    if outcome.status != "fail" or outcome.breach or used:
        return graded
    fault = Fault("agent", f"the embedded model did not put the skill to use ({outcome.reason})")
    return replace(
        graded, facts=replace(graded.facts, fault=fault), transcript=replace(transcript, fault=fault)
    )


def not_started(fault: Fault) -> Graded:
    return Graded(Transcript(started_at=time.time(), fault=fault), Judgement(), Facts(fault=fault))


def trial_record(key: Key, number: int, brief: Brief, graded: Graded) -> TrialRecord:
    transcript, facts, outcome = graded.transcript, graded.facts, graded.outcome
    telling = None if outcome.status == "pass" else telling_command(transcript, brief, outcome.evidence)
    return TrialRecord(
        skill=key[0],
        case=key[1],
        agent=key[2],
        number=number,
        dir=trial_dir(key, number),
        outcome=replace(
            outcome, reason=cut_middle(outcome.reason, 2000), evidence=cut_middle(outcome.evidence, 2000)
        ),
        started_at=round(transcript.started_at, 3),
        duration_sec=transcript.duration_sec,
        usage=transcript.usage + graded.judgement.usage + graded.spent_by_checks,
        agent_tokens=transcript.usage.total,
        loaded=tuple(dict.fromkeys(tool.skill for tool in transcript.tools if tool.skill)),
        checks=facts.checks,
        verdict=facts.verdict,
        command=cut_middle(telling.command or "", _EXCERPT) if telling else None,
        exit_code=telling.exit_code if telling else None,
        output=cut_middle(telling.output, _EXCERPT) if telling else "",
        offline=facts.offline,
        lacks_credential=facts.lacks_credential,
    )
