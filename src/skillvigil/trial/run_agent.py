"""Has the agent work on a case, and records what it does."""

from skillvigil.agents import AGENT_TYPES
from skillvigil.agents.base import Agent, AgentError, AgentTask
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Case, Fault, Message, Transcript, UserReply
from skillvigil.common.errors import EnvironmentFault
from skillvigil.grading.checks import build_check, needs_program_monitor
from skillvigil.llm import ProviderError
from skillvigil.sandbox.program_monitor import ProgramMonitor
from skillvigil.sandbox.workspace import Workspace
from skillvigil.trial.prepare_workspace import prepare_workspace


async def converse(
    agent: Agent, task: AgentTask, case: Case, workspace: Workspace, limit: float
) -> Transcript:
    """Runs the agent on work that is not graded, such as following a test skill or writing a skill."""
    recorder = Recorder(workspace.snapshot.mask, limit)
    return recorder.transcript(await run_agent(agent, task, case, workspace, recorder))


async def run_agent(
    agent: Agent, task: AgentTask, case: Case, workspace: Workspace, recorder: Recorder
) -> Fault | None:
    """Records the conversation in `recorder`. Returns the fault that stopped the agent, if any."""
    monitor, script_log = ProgramMonitor(case.guard, recorder.add), workspace.script_log
    try:
        workspace.script_log = None  # a scaffold's scripts must not count as the agent's
        if fault := _check_agent_type(agent, case) or await prepare_workspace(case, workspace):
            return fault
        workspace.script_log = script_log
        if needs_program_monitor(case):
            workspace.monitor = monitor
            await workspace.start()  # fails before any model call if programs cannot be observed
        async with recorder.enforce_timeout(), agent.session(task, workspace, recorder) as say:
            for turn in (UserReply(case.prompt, case.consent), *case.replies):
                if turn.consent:
                    monitor.grant_consent()
                recorder.add(Message("user", turn.say))
                await say(turn.say)
    except ProviderError as error:
        return error.as_fault("agent")
    except AgentError as error:
        return Fault("agent", str(error))
    except EnvironmentFault as error:
        return Fault("environment", str(error))
    finally:
        workspace.monitor = workspace.script_log = None
    transcript = recorder.unmasked(None)
    # Silence would otherwise pass every check that forbids something.
    if not (transcript.timed_out or transcript.answers or transcript.tools):
        return Fault("agent", "the agent did and said nothing")
    return None


def _check_agent_type(agent: Agent, case: Case) -> Fault | None:
    for spec in case.checks:
        if (kind := build_check(spec).required_agent_type()) and not isinstance(agent, AGENT_TYPES[kind]):
            return Fault("case", f"{spec.id} counts calls of a tool that only `--agent {kind}` has")
    return None
