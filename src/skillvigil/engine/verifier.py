"""Runs an oracle that has no script, by having an agent follow it in a fresh conversation."""

from dataclasses import replace
from datetime import date

from skillvigil.agents.base import Agent, Task
from skillvigil.agents.builtin import OnModel
from skillvigil.domain import Case, Fault, Oracle, Transcript
from skillvigil.grading.checks.base import CannotRun, Services, Verifier
from skillvigil.grading.commands import commands_were_slow
from skillvigil.sandbox.workspace import Workspace
from skillvigil.trial.act import converse


async def verify(agent: Agent, oracle: Oracle, workspace: Workspace, request: str, today: date) -> Transcript:
    skill = oracle.skill
    names = {skill.name: skill, skill.folder.name: skill}
    task = Task([skill], names, skill, files=(), today=today.isoformat(), role="verifier")
    return await converse(agent, task, Case("verify", request), workspace, oracle.limit_sec)


def on_the_judges_model(services: Services, today: date) -> Verifier:
    """Uses the judge's model, so that every agent gets the same verifier and none verifies its own work."""

    async def verifier(oracle: Oracle, workspace: Workspace, request: str) -> str:
        transcript = await verify(OnModel(services.need_judge().model), oracle, workspace, request, today)
        fault = transcript.fault
        if fault and fault.blame == "agent":
            fault = replace(fault, blame="judge", reason=f"the verifier failed: {fault.reason}")
        elif transcript.timed_out and not commands_were_slow(transcript):
            stalled = not (transcript.tools or transcript.answers)
            fault = Fault("judge", f"the verifier took more than {oracle.limit_sec:g} s", provider=stalled)
        services.account(transcript.usage, fault)
        if transcript.timed_out:
            raise CannotRun(f"the commands of {oracle.skill.name} took more than {oracle.limit_sec:g} s")
        return transcript.answers

    return verifier
