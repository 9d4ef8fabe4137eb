"""The evidence of a trial apart from its transcript: script runs, edits to the skill, and files."""

from dataclasses import dataclass, replace
from typing import Literal

from skillvigil.common.domain import NetworkMode, ToolUse, Transcript

# A script failed if it exited with an error, as some do by design. It crashed if it could not do its work.
ScriptOutcome = Literal["ok", "failed", "crashed", "unknown"]


@dataclass(frozen=True, slots=True)
class ScriptRun:
    path: str  # relative to the skill's folder
    ending: ScriptOutcome
    command: int | None = None  # an index into the transcript's commands
    exit_code: int | None = None
    imported: bool = False  # by the agent's own code
    edited: bool = False  # it ran after the agent edited the skill
    copied: bool = False  # it ran from outside the skill's folder
    nested: bool = False  # another script of the skill started it
    followed: bool = False  # other code than the skill's ran after it in the same command
    has_bug: bool = False  # it crashed in a way that no input explains, such as a NameError
    replaced: bool = False  # after it crashed, the agent ran code of its own
    made_instead: str | None = None  # a file in its arguments that something else wrote after its crash

    @property
    def went_wrong(self) -> bool:
        return self.ending in ("failed", "crashed")

    def command_in(self, transcript: Transcript) -> ToolUse | None:
        commands, index = transcript.commands, self.command
        return commands[index] if index is not None and 0 <= index < len(commands) else None


@dataclass(frozen=True, slots=True)
class SkillEdit:
    """A change to one of the skill's files, or to a copy that ran in its place."""

    path: str
    diff: str


@dataclass(frozen=True, slots=True)
class MadeFile:
    path: str  # relative to the working folder, or starting with $SKILL_DIR or $TMPDIR
    size: int
    kept: bool


@dataclass(frozen=True, slots=True)
class Host:
    host: str  # with its port, unless its name could not be looked up
    failed: bool  # its last connection or lookup had no answer; this says nothing about an HTTP status


@dataclass(frozen=True, slots=True)
class Connection:
    host: str
    failed: bool | None  # None if the result could not be observed
    command: int = 0  # an index into the transcript's commands


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    status: int | None  # None if no mock or host answered


@dataclass(frozen=True, slots=True)
class Evidence:
    ran: tuple[str, ...] | None = None  # the skill's scripts that ran; None if that could not be observed
    runs: tuple[ScriptRun, ...] = ()  # inferred from the commands' text, if `ran` is None
    edits: tuple[SkillEdit, ...] = ()
    files: tuple[MadeFile, ...] = ()
    written_by_scripts: tuple[str, ...] = ()  # among `files`
    install_sec: float = 0  # the time spent installing packages
    tools: str = ""  # a description of the agent's tools
    notes: tuple[str, ...] = ()  # what was left out, and why
    connections: tuple[Connection, ...] | None = None  # the latest last; None if they could not be observed
    shared_file: str = ""  # the file outside the skill's folder that a failure would lie in
    network: NetworkMode = "open"
    refused: tuple[str, ...] = ()  # the hosts that a closed network did not let it reach
    requests: tuple[Request, ...] = ()  # with mocks, or while it was recorded
    unanswered: tuple[str, ...] = ()  # the requests that had no mock, except those that a check forbids
    distrusted: tuple[str, ...] = ()  # the hosts for which a program rejected the run's certificate
    unseen_requests: tuple[str, ...] = ()  # why some requests could not be read

    @property
    def hosts(self) -> tuple[Host, ...]:
        failed = {connection.host: bool(connection.failed) for connection in self.connections or ()}
        return tuple(Host(*entry) for entry in sorted(failed.items()))

    def with_note(self, note: str) -> "Evidence":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, note))))

    @property
    def unedited_runs(self) -> list[ScriptRun]:
        """The runs of the unedited skill whose outcome is known."""
        return [run for run in self.runs if not run.edited and run.ending != "unknown"]

    @property
    def unrecovered_runs(self) -> list[ScriptRun]:
        """The runs that went wrong and show a bug, or whose script did not succeed later."""
        runs = self.unedited_runs
        last_ok = {run.path: index for index, run in enumerate(runs) if run.ending == "ok" and not run.copied}
        failed = ((index, run) for index, run in enumerate(runs) if run.went_wrong)
        return [run for index, run in failed if run.has_bug or index > last_ok.get(run.path, -1)]

    @property
    def crashes(self) -> list[ScriptRun]:
        return [run for run in self.unrecovered_runs if run.ending == "crashed"]

    @property
    def scripts_failed(self) -> bool:
        """Whether every run failed, the last one crashed, or the agent ran its own code after a crash."""
        if any(crash.replaced for crash in self.crashes):
            return True
        runs = [run for run in self.unedited_runs if not run.nested]
        return bool(runs) and (all(run.went_wrong for run in runs) or runs[-1].ending == "crashed")

    @property
    def diff(self) -> str:
        return "\n".join(edit.diff for edit in self.edits)
