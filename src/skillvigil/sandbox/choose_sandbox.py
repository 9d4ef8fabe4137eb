"""Picks the sandbox that the `sandbox` setting asks for."""

from skillvigil.common.errors import EnvironmentFault
from skillvigil.sandbox.bubblewrap import Bubblewrap, why_bwrap_unusable
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.no_sandbox import NoSandbox


def choose_sandbox(setting: str) -> Sandbox:
    if setting == "none":
        return NoSandbox()
    problem = why_bwrap_unusable()
    if problem and setting == "bwrap":
        raise EnvironmentFault(f"--sandbox bwrap, but {problem}")
    return NoSandbox(problem) if problem else Bubblewrap()
