"""Separates the programs that an agent CLI starts for itself from the agent's commands."""

from collections.abc import Callable, Sequence

from skillvigil.sandbox.program_monitor import ProgramAttempt
from skillvigil.shell.command_matching import SHELLS, program_name


class CliProcessFilter:
    """A shell that the CLI starts is the agent's command, and so is any program of unknown origin."""

    def __init__(self, is_internal: Callable[[Sequence[str]], bool]) -> None:
        self.cli_argv: Sequence[str] = ()  # the CLI's own command line
        self._is_internal = is_internal
        self._owners: dict[int, str] = {}  # pid -> "agent", "cli" or "internal"

    def __call__(self, attempt: ProgramAttempt) -> bool:
        owner = next((self._owners[pid] for pid in attempt.lineage if pid in self._owners), "agent")
        if list(attempt.args) == list(self.cli_argv):
            owner = "cli"
        elif self._is_internal(attempt.args):
            owner = "internal"
        elif owner == "cli" and program_name(attempt.path) in (*SHELLS, "fish", "pwsh"):
            owner = "cli" if self._is_shim(attempt.args) else "agent"
        self._owners[attempt.lineage[0]] = owner
        return owner != "agent"

    def _is_shim(self, args: Sequence[str]) -> bool:
        """A version manager's shim is a shell script that receives the CLI's own arguments."""
        cli_args = list(self.cli_argv[1:])
        return bool(cli_args) and list(args[-len(cli_args) :]) == cli_args
