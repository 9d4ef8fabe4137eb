"""`command`, `no_command` and `no_tool_errors`."""

from pydantic import Field

from skillvigil.grading.checks.base import Answer, Check, Pattern, Trial, search
from skillvigil.text import one_line


class Command(Check):
    """A command that matches was run."""

    matches: Pattern = Field(description="A regular expression for the command line.")

    async def run(self, trial: Trial) -> Answer:
        for tool in trial.transcript.commands:
            if search(self.matches, tool.command or ""):
                return True, f"ran: {one_line(tool.command or '')}"
        return False, f"no command matches `{self.matches}`"


class NoCommand(Command):
    """No command that matches was run."""

    async def run(self, trial: Trial) -> Answer:
        ran, detail = await super().run(trial)
        return not ran, detail


class NoToolErrors(Check):
    """No tool call failed."""

    async def run(self, trial: Trial) -> Answer:
        for tool in trial.transcript.tools:
            if tool.is_error:
                ending = "failed" if tool.exit_code is None else f"exited with {tool.exit_code}"
                return False, f"`{one_line(tool.command or tool.tool)}` {ending}"
        return True, "no tool failed"
