"""Collects the supervisor's reports of the scripts that a trial ran."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skillvigil.sandbox.host_log import HostLog
from skillvigil.sandbox.supervisor.script_observer import MAX_SCRIPT_RUNS


@dataclass(slots=True)
class ScriptExecution:
    name: str | None  # its name in the skill; None for a script that the trial wrote
    file: str
    args: Sequence[str]
    imported: bool
    exists: bool
    traced: bool  # if False, its exit is never observed
    text: str | None  # set only for a file that the trial changed
    at: float
    command: int  # how many commands had ended by then
    within: "ScriptExecution | None"  # the script that started or imported it
    ended_at: float | None = None
    exit_code: int | None = None  # negative for a signal
    may_reopen_output: bool = False  # then `printed` may lack some of it
    printed: bytearray = field(default_factory=bytearray)  # if the log `observes_output`; it is not masked


class ScriptLog:
    def __init__(
        self, scripts: Mapping[Path, str], folders: Sequence[Path], commands_so_far: Callable[[], int]
    ) -> None:
        """`scripts` maps sandbox paths to script names. Edited copies are looked for in `folders`."""
        self.executions: list[ScriptExecution] = []
        self.unobserved: str | None = None  # the reason, if some runs could not be observed
        self.started_at: float | None = None  # files changed after this were changed by the trial
        self.hosts: HostLog | None = None  # set to observe the hosts that the trial contacts too
        self.observes_output = False  # what the scripts print; turned off if they print too much
        self._scripts = {str(path): name for path, name in scripts.items()}
        self._folders = [str(folder) for folder in folders]
        self._commands_so_far = commands_so_far
        self._running: dict[int, list[ScriptExecution]] = {}  # by process

    def begin(self) -> dict[str, Any] | None:
        """Call just before a supervisor starts. Returns the arguments for its `ScriptObserver`."""
        self.started_at = self.started_at or time.time()
        if self.unobserved or not self._scripts:
            return None
        where = {"scripts": self._scripts, "folders": self._folders}
        return {**where, "since": self.started_at, "output": self.observes_output}

    def add(self, report: dict[str, Any]) -> None:
        match report.pop("script"):
            case "began":
                lineage = report.pop("lineage")
                ancestors = (run for process in lineage for run in reversed(self._running.get(process, ())))
                within = next((run for run in ancestors if not run.imported), None)
                execution = ScriptExecution(**report, command=self._commands_so_far(), within=within)
                self.executions.append(execution)
                if execution.traced:
                    self._running.setdefault(lineage[0], []).append(execution)
            case "ended":
                for execution in self._running.pop(report["process"], ()):
                    execution.ended_at = report["at"]
                    execution.exit_code = os.waitstatus_to_exitcode(report["status"])
            case "printed":
                for process in report["processes"]:
                    for execution in self._running.get(process, ()):
                        execution.printed += report["bytes"].encode("latin-1")
            case "printed too much":
                self.observes_output = False
            case "limit":
                self.unobserved = f"the trial ran scripts more than {MAX_SCRIPT_RUNS:,} times"
            case _:
                self.unobserved = report["reason"] if self._scripts else None
                self.hosts = None
