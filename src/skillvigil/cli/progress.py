"""Shows a run as it goes: a live line on a terminal, plain lines anywhere else."""

import asyncio
import logging
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import click

from skillvigil.common.log import log
from skillvigil.common.text import escape_for_log, one_line
from skillvigil.engine.workers import Progress
from skillvigil.records.assemble_results import CaseKey
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.reports import terminal

_CLEAR_LINE = "\r\x1b[K"
_SPINNER = "|/-\\"


class ConsoleProgress(Progress):
    def __init__(self) -> None:
        self._total: int | None = None
        self._name_agents = False
        self._done = 0
        self._running: dict[CaseKey, tuple[str, float]] = {}
        self._live = sys.stderr.isatty() and not log.isEnabledFor(logging.DEBUG)
        self._clear = _CLEAR_LINE if self._live else ""
        self._next_frame: asyncio.TimerHandle | None = None

    def planned(self, cases: int | None, agents: Sequence[str]) -> None:
        """`cases` is None if later cases depend on earlier ones."""
        self._total = cases and cases * len(set(agents))
        self._name_agents = len(set(agents)) > 1

    def note(self, text: str) -> None:
        self._print(text)

    def started(self, key: CaseKey, name: str, trial: int) -> None:
        if trial > 1 and key not in self._running:  # a finished case gets more trials
            self._done -= 1
        self._running[key] = (
            self._label(key, name) + (f" (try {trial})" if trial > 1 else ""),
            time.monotonic(),
        )
        self._draw()

    def finished(self, key: CaseKey, name: str, case: CaseRecord) -> None:
        self._running.pop(key, None)
        self._done += 1
        if case.trials:
            via = ", by its probe" if case.via == "probe" else ""
            counter = f"[{self._count()}]"
            status, label = terminal.badge(case.status), self._label(key, name)
            self._print(f"{counter} {status} {label}  {case.duration_sec:.1f} s{via}")

    def summarize(self, record: RunRecord) -> None:
        self.close()
        click.echo(terminal.render(record))

    def close(self) -> None:
        self._write(self._clear)

    def _count(self) -> str:
        if self._total is None:
            return str(self._done)
        total = max(self._total, self._done)  # comparisons come on top
        return f"{self._done:{len(str(total))}}/{total}"

    def _label(self, key: CaseKey, name: str) -> str:
        agent = f" with {key[2]}" if self._name_agents else ""
        return escape_for_log(one_line(f"{name} / {key[1]}{agent}"))

    def _print(self, line: str) -> None:
        self._write(f"{self._clear}{line}\n")
        self._draw()

    def _draw(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()
        if not (self._live and self._running):
            return
        now = time.monotonic()
        running = ", ".join(f"{label} {now - since:.0f} s" for label, since in self._running.values())
        line = f"{_SPINNER[int(now * 5) % len(_SPINNER)]} {self._count()}  {running}"
        # Wrapping is off for this line, since wide characters take more columns than their count.
        self._write(f"{_CLEAR_LINE}\x1b[?7l{line[: shutil.get_terminal_size().columns - 1]}\x1b[?7h")
        self._next_frame = asyncio.get_running_loop().call_later(0.2, self._draw)

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a closed pipe must not end the run
            click.echo(text, nl=False, err=True)
