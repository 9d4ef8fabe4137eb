"""Picks the sandbox that the `sandbox` setting asks for."""

from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.bubblewrap import Bubblewrap, why_unusable
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.unsandboxed import NoSandbox


def choose_sandbox(setting: str) -> Sandbox:
    """Raises `EnvironmentFault` if the setting demands one that does not work here."""
    if setting == "none":
        return NoSandbox()
    obstacle = why_unusable()
    if obstacle and setting == "bwrap":
        raise EnvironmentFault(f"--sandbox bwrap, but {obstacle}")
    return NoSandbox(obstacle) if obstacle else Bubblewrap()
