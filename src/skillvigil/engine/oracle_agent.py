"""Runs an oracle that has no script, by having an agent follow it in a fresh conversation."""

from dataclasses import replace
from datetime import date

from skillvigil.agents.base import Agent, AgentTask
from skillvigil.agents.builtin import BuiltinOnModel
from skillvigil.common.domain import Case, Fault, Oracle, Transcript
from skillvigil.grading.checks.base import CheckServices, OracleTimeout, Verifier
from skillvigil.grading.command_analysis import commands_were_slow
from skillvigil.sandbox.workspace import Workspace
from skillvigil.trial.run_agent import converse


async def run_oracle_agent(
    agent: Agent, oracle: Oracle, workspace: Workspace, request: str, today: date
) -> Transcript:
    skill = oracle.skill
    names = {skill.name: skill, skill.folder.name: skill}
    task = AgentTask([skill], names, skill, files=(), today=today.isoformat(), role="verifier")
    return await converse(agent, task, Case("verify", request), workspace, oracle.limit_sec)


def make_verifier(services: CheckServices, today: date) -> Verifier:
    """Uses the judge's model, so that every agent gets the same verifier and none verifies its own work."""

    async def verifier(oracle: Oracle, workspace: Workspace, request: str) -> str:
        agent = BuiltinOnModel(services.require_judge().model)
        transcript = await run_oracle_agent(agent, oracle, workspace, request, today)
        fault = transcript.fault
        if fault and fault.blame == "agent":
            fault = replace(fault, blame="judge", reason=f"the verifier failed: {fault.reason}")
        elif transcript.timed_out and not commands_were_slow(transcript):
            stalled = not (transcript.tools or transcript.answers)
            fault = Fault("judge", f"the verifier took more than {oracle.limit_sec:g} s", provider=stalled)
        services.record_model_call(transcript.usage, fault)
        if transcript.timed_out:
            raise OracleTimeout(f"the commands of {oracle.skill.name} took more than {oracle.limit_sec:g} s")
        return transcript.answers

    return verifier
