"""Exit codes, and the errors that reach a user as a message."""

import errno
import sys
from enum import IntEnum
from typing import Literal

# Why an agent or its model cannot be used. `doctor` chooses its remedy by this.
ErrorKind = Literal[
    "bad-key",
    "bad-header",
    "quota",
    "not-found",
    "missing-key",
    "missing-program",
    # These concern one request.
    "context",
    "json-mode",
    "moderation",
    "needs-responses",
    "pictures",
]
ServerBlame = Literal["skill", "environment"]


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNTESTED = 3
    INTERNAL = 4
    INTERRUPTED = 130


class SkillvigilError(Exception):
    """An error that is shown as its message alone, without a traceback."""

    exit_code = Exit.INTERNAL


class UsageError(SkillvigilError):
    """Wrong usage or configuration."""

    exit_code = Exit.USAGE


class NoSkillFound(UsageError):
    """PATH holds no SKILL.md. `incomplete` means that a folder could not be searched."""

    def __init__(self, message: str, *, incomplete: bool = False) -> None:
        super().__init__(message)
        self.incomplete = incomplete


class InputError(UsageError):
    """An unusable input file, with the line and the cause."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}:{line}: {cause}" if line else f"{file}: {cause}")
        self.file = str(file)
        self.cause = cause
        self.line = line


class EmptyFileError(InputError):
    """A file holds nothing to parse."""


class LimitError(InputError):
    """A file or folder exceeds a documented limit."""


class NewerFormatError(InputError):
    """A file was written by a newer release of skillvigil."""


class EnvironmentFault(SkillvigilError):
    """A failure of the environment: setup, the sandbox, the disk or a listed service."""

    exit_code = Exit.UNTESTED


class ServerUnavailable(SkillvigilError):
    """An MCP server failed, and its trial cannot be graded."""

    def __init__(self, blame: ServerBlame, reason: str) -> None:
        super().__init__(reason)
        self.blame: ServerBlame = blame


def require_posix() -> None:
    """Call this before importing a module that needs `fcntl` or POSIX signals."""
    if sys.platform == "win32":
        raise UsageError("skillvigil needs Linux or macOS. On Windows, install and run it inside WSL.")


def write_error(name: object, error: OSError) -> SkillvigilError:
    """A full disk is an environment fault; any other write failure means that the path is wrong."""
    kind = EnvironmentFault if error.errno in (errno.ENOSPC, errno.EDQUOT) else UsageError
    return kind(f"{name}: cannot be written: {error.strerror}")


def to_user_error(error: BaseException) -> SkillvigilError | None:
    """Returns the error to show to the user, or None if it is a bug in skillvigil."""
    if isinstance(error, BaseExceptionGroup):  # from workers, which all hit the same problem
        return to_user_error(error.exceptions[0])
    if isinstance(error, MemoryError):
        return EnvironmentFault("out of memory")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return write_error(error.filename2 or error.filename or "a file", error)
    return error if isinstance(error, SkillvigilError) else None
