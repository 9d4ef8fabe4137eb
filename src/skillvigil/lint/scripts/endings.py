"""How a start ended, as the starter reports it. A script could forge this, so it is validated."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Crash:
    """An exception that a Python script did not catch. Paths are relative to the skill's folder."""

    kind: str
    message: str
    file: str  # with `line` and `source`, the last place in the repository's own code
    line: int
    source: str
    raised_in: str  # the file of the innermost frame, which may be a library's
    on_import: bool  # it was raised outside any function
    python_minor: int


@dataclass(frozen=True, slots=True)
class Ending:
    code: int | None = None
    output: str = ""
    # Why we ended it. `parsed` means that its parser accepted the command, and it could not go on.
    stopped: Literal[
        "",
        "time",
        "processes",
        "sandbox",
        "no sandbox",
        "skipped",
        "network",
        "installer",
        "waiting",
        "parsed",
    ] = ""
    unread: tuple[str, ...] = ()  # the inputs that it neither read nor listed
    spoiled_sandbox: bool = False  # it changed the skill's files, or may have left processes
    # The rest is known only of Python scripts.
    parsed: bool = False
    crash: Crash | None = None
    lacked: tuple[str, ...] = ()  # the packages for which it got stand-ins
    imported: tuple[str, ...] = ()  # files of the repository
