"""Exit codes, and the errors that reach a user as a message."""

import errno
from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNTESTED = 3
    INTERNAL = 4
    INTERRUPTED = 130


class SkillvigilError(Exception):
    """Its text is the whole message: no traceback is shown."""

    exit_code = Exit.INTERNAL


class UsageError(SkillvigilError):
    """Wrong usage or configuration."""

    exit_code = Exit.USAGE


class NoSkillFound(UsageError):
    """PATH holds no SKILL.md."""


class InputError(UsageError):
    """A file that cannot be used, with the place and the cause."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(f"{file}:{line}: {cause}" if line else f"{file}: {cause}")
        self.file = str(file)
        self.cause = cause
        self.line = line


class LimitError(InputError):
    """A file or folder past one of the stated limits."""


class NewerFormatError(InputError):
    """A file that a later release wrote."""


class EnvironmentFault(SkillvigilError):
    """The machine let us down: set-up, the sandbox, the disk or a listed service."""

    exit_code = Exit.UNTESTED


def unwritable(name: object, error: OSError) -> SkillvigilError:
    """A full disk is the machine's fault. Any other place that takes no file was wrongly chosen."""
    kind = EnvironmentFault if error.errno in (errno.ENOSPC, errno.EDQUOT) else UsageError
    return kind(f"{name}: cannot be written: {error.strerror}")


def explained(error: BaseException) -> SkillvigilError | None:
    """The error as a user is told it, or None for a fault of our own."""
    if isinstance(error, BaseExceptionGroup):  # of workers, which all met the same full disk
        return explained(error.exceptions[0])
    if isinstance(error, MemoryError):
        return EnvironmentFault("out of memory")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return unwritable(error.filename2 or error.filename or "a file", error)
    return error if isinstance(error, SkillvigilError) else None
