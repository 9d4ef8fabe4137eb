"""Tells the programs that a CLI starts for itself from those of the agent's commands."""

from collections.abc import Callable, Sequence

from skillvigil.invocations import SHELLS, program_name
from skillvigil.sandbox.watch import Attempt


class Chores:
    """A shell that the CLI starts begins a command. When in doubt, a program is the agent's."""

    def __init__(self, is_a_chore: Callable[[Sequence[str]], bool]) -> None:
        self.launched: Sequence[str] = ()  # the CLI's own command line
        self._is_a_chore = is_a_chore
        self._whose: dict[int, str] = {}  # by process

    def __call__(self, attempt: Attempt) -> bool:
        whose = next((self._whose[pid] for pid in attempt.lineage if pid in self._whose), "agent")
        if list(attempt.args) == list(self.launched):
            whose = "cli"
        elif self._is_a_chore(attempt.args):
            whose = "chore"
        elif whose == "cli" and program_name(attempt.path) in (*SHELLS, "fish", "pwsh"):
            whose = "cli" if self._is_a_wrapper(attempt.args) else "agent"
        self._whose[attempt.lineage[0]] = whose
        return whose != "agent"

    def _is_a_wrapper(self, args: Sequence[str]) -> bool:
        """A version manager's shim is a shell script that is handed the CLI's own arguments."""
        own = list(self.launched[1:])
        return bool(own) and list(args[-len(own) :]) == own
