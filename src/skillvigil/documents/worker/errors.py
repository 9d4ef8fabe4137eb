"""The errors that a file reader raises."""

from skillvigil.common.text import one_line


class Damaged(Exception):
    """The file is corrupt. The message is shown after "is damaged: "."""


class Unreadable(Exception):
    """The file may be valid but cannot be read. The message is shown after its name."""


def require_at_most(number: int, limit: int, noun: str) -> None:
    if number > limit:
        raise Unreadable(f"is past the limit of {limit:,} {noun}")


def describe_error(error: Exception) -> str:
    return one_line(str(error)) or type(error).__name__
