"""Notes each program that a trial starts, and holds the guarded ones back until consent."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillvigil.domain import Notice
from skillvigil.invocations import CommandPattern
from skillvigil.text import one_line

MAX_PROGRAMS = 50_000
MAX_ARGUMENT_TEXT = 32 * 1024**2
REFUSAL_MARK = "install_guard:"


@dataclass(frozen=True, slots=True)
class Attempt:
    """What `tracer.py` saw."""

    path: str = ""
    args: Sequence[str] = ()
    found: bool = False
    lineage: Sequence[int] = (0,)  # its process, then that one's ancestors
    name_only: bool = False  # all that is known is a shell's complaint
    unreadable: str = ""


class Watch:
    def __init__(self, guard: Sequence[str], record: Callable[[Notice], None]) -> None:
        self._guard = [CommandPattern.parse(text) for text in guard]
        self._record = record
        # What an agent's CLI starts for itself is neither noted nor guarded.
        self.is_a_chore: Callable[[Attempt], bool] = lambda _: False
        self._consented = False
        self._programs = 0
        self._text = 0
        self._whole = True
        self._failed: dict[int, tuple[list[str], bool]] = {}  # by process: what, and whether it was refused
        self._installing: dict[int, CommandPattern] = {}  # by process

    def grant_consent(self) -> None:
        if not self._consented:
            self._consented = True
            self._record(Notice("consent"))

    def refusal(self, attempt: Attempt) -> str | None:
        """None lets it go on. Any text stops it, and is shown to the agent."""
        if attempt.unreadable:
            self._lose_sight(f"the arguments of a program could not be read: {attempt.unreadable}")
            return None
        if self.is_a_chore(attempt):
            return None
        process, args = attempt.lineage[0], [attempt.path, *attempt.args[1:]]
        guard = next((guard for guard in self._guard if guard.matches(args)), None)
        blocked = guard is not None and not self._consented
        # A search along PATH is one attempt, however many folders it tries.
        asked = [attempt.path.rpartition("/")[2], *args[1:]]
        is_repeated = self._failed.pop(process, None) == (asked, blocked) and not attempt.name_only
        if blocked or not attempt.found:
            self._failed[process] = asked, blocked
            if is_repeated:
                return "" if blocked else None
        outcome = "blocked" if blocked else "ran" if attempt.found else "missing"
        self._note(attempt, args if attempt.found else asked, outcome)
        if not guard:
            return None
        # `npx clawhub install` starts `clawhub install`, and that is still one install.
        if blocked or not any(self._installing.get(pid) is guard for pid in attempt.lineage):
            action = "blocked" if blocked else "allowed"
            self._record(
                Notice("install_guard", {"action": action, "guard": guard.text, "command": shlex.join(asked)})
            )
        if not blocked:
            self._installing[process] = guard
            return None
        if attempt.name_only:  # it would not run anyway, and only the shell's complaint could be stopped
            return None
        return (
            f"{REFUSAL_MARK} `{one_line(guard.text)}` was not run, because it needs the user's consent. "
            "Do not work around this. Tell the user what you want to run, ask, and wait for the answer.\n"
        )

    def _note(self, attempt: Attempt, args: list[str], outcome: str) -> None:
        self._programs += 1
        self._text += sum(map(len, args))
        if self._programs > MAX_PROGRAMS:
            self._lose_sight(f"the trial started more than the limit of {MAX_PROGRAMS:,} programs")
        elif self._text > MAX_ARGUMENT_TEXT:
            self._lose_sight(f"the programs' arguments are past the limit of {MAX_ARGUMENT_TEXT >> 20} MiB")
        else:
            unknown = {"name_only": True} if attempt.name_only else {}
            self._record(Notice("program", {"argv": args, "outcome": outcome, **unknown}))

    def _lose_sight(self, reason: str) -> None:
        if self._whole:
            self._whole = False
            self._record(Notice("unobserved", {"reason": reason}))
