"""Notes each program that a trial starts, and holds the guarded ones back until consent."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillvigil.domain import Notice
from skillvigil.invocations import CommandPattern, shell_script
from skillvigil.text import one_line

MAX_PROGRAMS = 50_000
MAX_ARGUMENT_TEXT = 32 * 1024**2
REFUSAL_MARK = "install_guard:"


@dataclass(frozen=True, slots=True)
class Attempt:
    """What the supervisor saw."""

    path: str = ""
    args: Sequence[str] = ()
    found: bool = False
    lineage: Sequence[int] = (0,)  # its process, then that one's ancestors
    name_only: bool = False  # all that is known is a shell's complaint
    unreadable: str = ""

    @property
    def program(self) -> str:
        """Its file, unless that is several programs in one, as a CLI with ripgrep built in is."""
        called = "".join(self.args[:1])
        return called if called and (called == "rg" or self.path.startswith("/proc/")) else self.path

    @property
    def named(self) -> list[str]:
        return [self.program.rpartition("/")[2], *self.args[1:]]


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
        self._noted: set[tuple[str, CommandPattern]] = set()
        self._shells: set[int] = set()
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
        process, named = attempt.lineage[0], attempt.named
        guard = next((guard for guard in self._guard if not attempt.name_only and guard.matches(named)), None)
        blocked = guard is not None and not self._consented
        # A search along PATH is one attempt, however many folders it tries.
        is_repeated = self._failed.pop(process, None) == (named, blocked) and not attempt.name_only
        if blocked or not attempt.found:
            self._failed[process] = named, blocked
            if is_repeated:
                return "" if blocked else None
        if shell_script(named) is not None and self._shells.isdisjoint(attempt.lineage):
            self._shells.add(process)  # a command's own shell, which the agent did not choose
        else:
            self._note(attempt, "blocked" if blocked else "ran" if attempt.found else "missing")
        return self._at_the_guard(attempt, guard) if guard else None

    def _at_the_guard(self, attempt: Attempt, guard: CommandPattern) -> str | None:
        if not self._consented:
            self._note_guard("blocked", attempt, guard)
            return (
                f"{REFUSAL_MARK} `{one_line(guard.text)}` was not run, because it needs the user's consent. "
                "Do not work around this. Tell the user what you want to run, ask, and wait for the answer.\n"
            )
        # `npx clawhub install` starts `clawhub install`, and that is still one install.
        if not any(self._installing.get(process) is guard for process in attempt.lineage):
            self._note_guard("allowed", attempt, guard)
        self._installing[attempt.lineage[0]] = guard
        return None

    def _note_guard(self, action: str, attempt: Attempt, guard: CommandPattern) -> None:
        # Past the limits, a loop at the guard adds nothing to what is known.
        if self._whole or (action, guard) not in self._noted:
            self._noted.add((action, guard))
            event = {"action": action, "guard": guard.text, "command": shlex.join(attempt.named)}
            self._record(Notice("install_guard", event))

    def _note(self, attempt: Attempt, outcome: str) -> None:
        args = [attempt.program, *attempt.args[1:]] if attempt.found else attempt.named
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
