"""Records the commands of a passing trial as a probe, and replays them later without a model."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from skillvigil.agents.base import AgentSpec
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.run_and_record import run_recorded
from skillvigil.common.domain import CheckResult, CheckSpec, Fault, SkillSnapshot, ToolUse
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line
from skillvigil.engine.job import Job, get_timeout, get_workspace_spec
from skillvigil.engine.probe_checks import check_commands, needs_workspace, replayable_checks
from skillvigil.engine.probe_fingerprints import Fingerprints
from skillvigil.grading.checks.base import CheckServices, Trial
from skillvigil.grading.command_analysis import does_work, has_failed
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.output_shape import describe_shape_change, is_sign_of_trouble, output_shape
from skillvigil.masking import MASK
from skillvigil.planning.plan import Plan
from skillvigil.records.formats import Probe, ProbeStep
from skillvigil.records.history import CaseHistory
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import SANDBOX_ROOT
from skillvigil.skills.snapshot import snapshot_skill
from skillvigil.trial.collect_evidence import collect_evidence, start_observing
from skillvigil.trial.facts import Facts
from skillvigil.trial.failing_host import find_host_failure
from skillvigil.trial.prepare_workspace import prepare_workspace
from skillvigil.trial.result import TrialResult

_MAX_COMMANDS = 20
_MAX_CHARS = 8_000


class Prober:
    def __init__(self, plan: Plan, snapshot: RepoSnapshot, agents: Mapping[str, AgentSpec]) -> None:
        self._state = plan.state
        self._settings = plan.project.settings
        self._snapshot = snapshot
        self._agents = agents
        self._services = CheckServices(snapshot.mask)
        self._fingerprints = Fingerprints(plan.project)

    def find_probe(self, job: Job) -> Probe | str:
        """Returns the case's stored probe, or the reason why it has no usable one."""
        history = self._state.history_of(job.key) if self._state else CaseHistory()
        if not ((probe := history.probe) and _can_be_probed(job)):
            return "it has no probe; one is recorded when a full run passes using the skill's commands"
        if next((past.status for past in reversed(history.past) if past.status != "probe"), "pass") != "pass":
            return "its last full run was not a pass"
        if probe.fingerprint != self._fingerprint(job):
            return "the skill, its case or its settings have changed since its probe was made"
        if time.time() - probe.passed_at >= self._settings.probe_max_age * 86_400:
            return "its last full pass is older than `probe_max_age`"
        return probe

    async def record_probe(self, result: TrialResult, job: Job, skill: SkillSnapshot) -> Probe | None:
        if not self._state or result.outcome.status != "pass" or not _can_be_probed(job):
            return None
        if not (probe := _build_probe(result, skill, self._snapshot, self._fingerprint(job))):
            return None
        specs = replayable_checks(job.case)
        # An agent CLI has tools besides the shell, and any agent may write files itself. Only a replay
        # shows what the commands do on their own.
        if self._agents[job.agent].type != "builtin" or any(map(needs_workspace, specs)):
            replayed = await self._replay(probe, job, specs)
            if replayed.facts.fault:
                return None
            checks = replayed.facts.checks
        else:
            trial = Trial(job.target.skill, skill, job.case, result.transcript, None, self._services)
            checks = await check_commands(trial, specs, _commands_to_compare(result, skill))
        failed = {check.id for check in checks if not check.passed}
        return replace(probe, checks=tuple(check.id for check in checks if check.id not in failed))

    async def replay(self, probe: Probe, job: Job) -> TrialResult | str:
        """Never returns `fail`: a difference only means that the case needs a full run.

        Returns a reason instead if the probe turns out to be of no use.
        """
        specs = [s for s in replayable_checks(job.case) if probe.checks is None or s.id in probe.checks]
        result = await self._replay(probe, job, specs)
        if not (failed := result.facts.check(lambda check: not check.passed)):
            return result
        if probe.checks is None:
            return "its probe is from an earlier release, and does not satisfy the case's checks"
        fault = Fault("environment", f"on replay, check {failed.id} failed: {failed.detail}")
        return replace(result, facts=Facts(fault=fault, by_probe=True))

    async def _replay(self, probe: Probe, job: Job, specs: Sequence[CheckSpec]) -> TrialResult:
        """The checks are run only if the commands match."""
        recorder = Recorder(self._snapshot.mask, get_timeout(job, self._settings.timeout))
        skill, case, evidence = snapshot_skill(job.target.skill), job.case, Evidence(ran=())
        problem: str | None = "the replayed commands timed out"
        files: dict[str, bytes] = {}
        checks: tuple[CheckResult, ...] = ()
        try:
            async with Workspace(self._snapshot, get_workspace_spec(job)) as workspace:
                if fault := await prepare_workspace(case, workspace):
                    raise EnvironmentFault(fault.reason)
                log = start_observing(skill, workspace, recorder)
                async with recorder.enforce_timeout():
                    problem = await _find_difference(probe, workspace, recorder)
                workspace.script_log = None
                has_secret = bool(job.target.secrets or job.target.home_files)
                transcript = recorder.unmasked(None)
                evidence, files = await collect_evidence(skill, case, transcript, workspace, log, has_secret)
                if not problem:
                    trial = Trial(job.target.skill, skill, case, transcript, workspace, self._services)
                    steps = zip(probe.steps, transcript.commands, strict=True)
                    checks = await check_commands(trial, specs, [tool for step, tool in steps if step.shape])
        except EnvironmentFault as error:
            problem = self._snapshot.mask(str(error))
        facts = Facts(fault=Fault("environment", problem) if problem else None, by_probe=True, checks=checks)
        return TrialResult(recorder.transcript(None), evidence, facts, files)

    def _fingerprint(self, job: Job) -> str:
        return self._fingerprints.compute(job.target, job.case, self._agents[job.agent])


def differs_at_a_host(result: TrialResult | str) -> bool:
    """Such a difference may be brief, and a second replay is cheaper than the agent."""
    if isinstance(result, str) or result.outcome.status == "pass":
        return False
    return find_host_failure(result.transcript, result.evidence) is not None


def find_trouble_signs(result: TrialResult, skill: SkillSnapshot) -> tuple[str, ...]:
    """What looks wrong in the last use of the skill. A healthy skill may have such signs in every run."""
    for tool in _commands_to_compare(result, skill)[-1:]:
        ending = [f"exit code {tool.exit_code}"] if tool.exit_code else []
        return (*ending, *filter(is_sign_of_trouble, output_shape(tool.output)))
    return ()


def _can_be_probed(job: Job) -> bool:
    """Cases that test the agent's decisions, or MCP tools rather than commands, always need the agent."""
    case = job.case
    about_consent = case.guard or any(check.type in ("consent", "never_before") for check in case.checks)
    return not (job.target.skill.loose or case.tests_triggering or about_consent or case.setup or case.mcp)


def _uses_of_the_skill(result: TrialResult, skill: SkillSnapshot) -> list[ToolUse]:
    """If the skill has scripts, a pass only counts when it ran them unedited."""
    transcript = result.transcript
    ran = [run.command_in(transcript) for run in result.evidence.unedited_runs]
    return [tool for tool in transcript.commands if (tool in ran if skill.scripts else does_work(tool))]


def _commands_to_compare(result: TrialResult, skill: SkillSnapshot) -> list[ToolUse]:
    """A failure that the agent recovered from may have been transient, so it is not replayed."""
    uses = _uses_of_the_skill(result, skill)
    return [tool for tool in uses if not has_failed(tool)] or uses


def _build_probe(
    result: TrialResult, skill: SkillSnapshot, snapshot: RepoSnapshot, fingerprint: str
) -> Probe | None:
    transcript, uses = result.transcript, _uses_of_the_skill(result, skill)
    if not uses or any(run.edited for run in result.evidence.runs):
        return None
    last = max(n for n, tool in enumerate(transcript.commands) if tool in uses)
    commands = transcript.commands[: last + 1]
    if len(commands) > _MAX_COMMANDS or sum(len(tool.command or "") for tool in commands) > _MAX_CHARS:
        return None
    if any(MASK in (tool.command or "") for tool in commands):
        return None
    workspace_path = re.compile(re.escape(str(snapshot.scratch)) + "/[0-9a-f]{12}")
    to_compare = _commands_to_compare(result, skill)
    steps = []
    for tool in commands:
        command = workspace_path.sub(str(SANDBOX_ROOT), tool.command or "")
        if tool in to_compare:
            steps.append(ProbeStep(command, tool.exit_code, output_shape(tool.output)))
        elif tool not in uses:
            steps.append(ProbeStep(command))
    return Probe(fingerprint, int(transcript.started_at), tuple(steps))


async def _find_difference(probe: Probe, workspace: Workspace, recorder: Recorder) -> str | None:
    for step in probe.steps:
        command = re.sub(rf"(?<![\w/.-]){SANDBOX_ROOT}(?=/)", lambda _: str(workspace.root), step.command)
        tool = await run_recorded(command, workspace, recorder)
        code, shape = tool.exit_code, output_shape(tool.output)
        replayed = f"on replay, `{one_line(step.command)}`"
        if step.shape and step.exit_code not in (None, code):
            return f"{replayed} exited with {code}, not {step.exit_code}"
        if step.shape and shape != step.shape:
            return f"{replayed} differs: {describe_shape_change(step.shape, shape)}"
    return None
