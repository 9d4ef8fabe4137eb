"""Has the agent work on a case, and records what it does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from skillvigil.agents import AGENT_TYPES
from skillvigil.agents.base import Agent, AgentError, AgentTask
from skillvigil.agents.builtin import Builtin, BuiltinOnModel
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Case, Fault, Message, Transcript, UserReply
from skillvigil.common.errors import EnvironmentFault, ServerUnavailable
from skillvigil.grading.checks import build_check, needs_program_monitor
from skillvigil.llm import ProviderError
from skillvigil.sandbox.program_monitor import ProgramMonitor
from skillvigil.sandbox.workspace import Workspace
from skillvigil.trial.prepare_workspace import prepare_workspace

if TYPE_CHECKING:
    from skillvigil.trial.mcp_session import McpSession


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
        async with (
            # An agent CLI and an MCP server run in the sandbox, and so start it at once.
            workspace.starting_early() if _is_builtin(agent) and not case.mcp else nullcontext(),
            _open_mcp(agent, case, workspace, recorder) as mcp,
            recorder.enforce_timeout(),
            agent.session(replace(task, mcp=mcp.toolbox) if mcp else task, workspace, recorder) as say,
        ):
            if mcp:
                with recorder.pause_timeout():
                    await mcp.start()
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
    except ServerUnavailable as error:
        return Fault(error.blame, str(error))
    finally:
        workspace.monitor = workspace.script_log = None
    transcript = recorder.unmasked(None)
    # Silence would otherwise pass every check that forbids something.
    if not (transcript.timed_out or transcript.answers or transcript.tools):
        return Fault("agent", "the agent did and said nothing")
    return None


@asynccontextmanager
async def _open_mcp(
    agent: Agent, case: Case, workspace: Workspace, recorder: Recorder
) -> AsyncIterator["McpSession | None"]:
    if not case.mcp:
        yield None
        return
    from skillvigil.trial.mcp_session import McpSession

    async with McpSession(case.mcp, workspace, recorder, for_a_cli=not _is_builtin(agent)) as session:
        yield session


def _is_builtin(agent: Agent) -> bool:
    return isinstance(agent, Builtin | BuiltinOnModel)


def _check_agent_type(agent: Agent, case: Case) -> Fault | None:
    for spec in case.checks:
        if (kind := build_check(spec).required_agent_type()) and not isinstance(agent, AGENT_TYPES[kind]):
            return Fault("case", f"{spec.id} counts calls of a tool that only `--agent {kind}` has")
    return None
