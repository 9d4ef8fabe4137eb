"""The `command`, `no_command`, `order` and `no_tool_errors` checks."""

import re
from asyncio import to_thread
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from skillvigil.common.domain import Transcript
from skillvigil.common.text import one_line
from skillvigil.grading.checks.base import Answer, CannotRun, Check, Pattern, Trial, has_match
from skillvigil.grading.observed_programs import ObservedProgram, command_lines, find_notices, list_programs
from skillvigil.parsing import wrap_string
from skillvigil.shell.command_matching import CommandPattern
from skillvigil.skills.cases.bounded_regex import TimedRegex

Commands = Annotated[
    tuple[Annotated[str, AfterValidator(lambda text: CommandPattern.parse(text).text)], ...],
    BeforeValidator(wrap_string),
]
_SHELL_SYNTAX = re.compile(r"\\\||\[\|\]|&&|(?<![?\w])>")


def require_all_observed(transcript: Transcript, doubtful: Iterable[ObservedProgram] = ()) -> None:
    """Raises `CannotRun` if a program may have been missed. Call before concluding that one did not run."""
    if gaps := find_notices(transcript, "unobserved"):
        raise CannotRun(f"not all that ran could be observed: {gaps[0].data['reason']}", "environment")
    for program in doubtful:
        if program.name_only:
            raise CannotRun(f"the agent tried {program}, and its shell hid the arguments", "environment")


def require_tool_calls(transcript: Transcript) -> None:
    if find_notices(transcript, "tools_unreported"):
        raise CannotRun("this agent does not report its tool calls", "agent")


class CommandCheck(Check):
    """A program that matches the pattern ran."""

    matches: Pattern = Field(description="A regular expression for a program and its arguments.")
    typed: bool = Field(False, description="Match the command text that the agent typed instead.")

    def needs_program_monitor(self) -> bool:
        # Pipes and redirections appear only in the typed text, never in a program's arguments.
        return not (self.typed or _SHELL_SYNTAX.search(self.matches))

    async def run(self, trial: Trial) -> Answer:
        seen = await to_thread(self._find_first_match, trial, ("ran",))
        return bool(seen), seen or f"no command matches `{self.matches}`"

    def _find_first_match(self, trial: Trial, outcomes: tuple[str, ...]) -> str | None:
        search, transcript, mask = TimedRegex(self.matches), trial.raw_transcript, trial.services.mask
        if not self.needs_program_monitor():
            if gaps := find_notices(transcript, "untyped"):
                raise CannotRun(f"it matches typed commands, and {gaps[0].data['reason']}", "environment")
            typed = (tool.command or "" for tool in transcript.commands)
            return next((f"ran: {one_line(mask(text))}" for text in typed if has_match(search, text)), None)
        programs = [program for program in list_programs(transcript) if program.outcome in outcomes]
        for program in programs:
            lines = command_lines(program, with_folder="/" in self.matches)
            if any(has_match(search, line, begins_before) for line, begins_before in lines):
                shown = replace(program, args=mask.all(program.args))
                return f"{'ran' if program.outcome == 'ran' else 'tried'}: {shown}"
        doubtful = (p for p in programs if p.name_only and self._could_match(search, p.args[0]))
        require_all_observed(transcript, doubtful)
        return None

    def _could_match(self, search: TimedRegex, name: str) -> bool:
        try:
            return bool(search.find(f"{name} ", partial=True))
        except TimeoutError:
            return True


class NoCommand(CommandCheck):
    """The agent did not try to run any matching program, even one that is missing or blocked."""

    async def run(self, trial: Trial) -> Answer:
        seen = await to_thread(self._find_first_match, trial, ("ran", "missing", "blocked"))
        return not seen, seen or f"no command matches `{self.matches}`"


class OrderCheck(Check):
    """All the listed commands ran, in the given order."""

    commands: Commands = Field(min_length=1, description="Programs, each with its leading arguments.")

    def needs_program_monitor(self) -> bool:
        return True

    async def run(self, trial: Trial) -> Answer:
        steps, done = [CommandPattern.parse(text) for text in self.commands], 0
        require_all_observed(trial.transcript)
        for program in (p for p in list_programs(trial.transcript) if p.outcome == "ran"):
            matched = [index for index, step in enumerate(steps) if step.matches(program.args)]
            if done in matched:
                done += 1
            elif matched and matched[0] > done:
                return False, f"{program} ran before `{steps[done].text}`"
        if done < len(steps):
            after = f" after `{steps[done - 1].text}`" if done else ""
            return False, f"`{steps[done].text}` did not run{after}"
        return True, f"ran in order: {', '.join(self.commands)}"


class NoToolErrors(Check):
    """No tool call failed."""

    async def run(self, trial: Trial) -> Answer:
        require_tool_calls(trial.transcript)
        for tool in trial.transcript.tools:
            if tool.is_error:
                ending = "failed" if tool.exit_code is None else f"exited with {tool.exit_code}"
                return False, f"`{one_line(tool.command or tool.tool)}` {ending}"
        return True, "no tool failed"
