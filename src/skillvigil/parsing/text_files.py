"""Finds files by name and reads their text."""

import os
import stat
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import webencodings

from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import name_key, replace_surrogates

MAX_BYTES = 2 * 1024 * 1024
MAX_NESTING = 64


def display_path(file: Path) -> str:
    """Returns the path relative to the current folder if possible, for use in messages."""
    with suppress(ValueError):
        file = file.relative_to(Path.cwd())
    return replace_surrogates(str(file))


def find_entries(folder: Path, *names: str) -> list[Path]:
    """Matches names as macOS and Windows do, ignoring case and Unicode normalization."""
    wanted = _name_keys(names)
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if name_key(name) in wanted]  # noqa: PTH208
    except OSError:
        return []


@lru_cache(maxsize=32)
def _name_keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(name_key, names))


def read_text(file: Path, limit: int = MAX_BYTES, *, only_utf8: bool = False) -> str:
    """Reads UTF-8, or UTF-16 with a byte order mark, and normalizes line endings."""
    try:
        status = file.stat()
        if status.st_size > limit:
            raise LimitError(display_path(file), f"is larger than the limit of {limit >> 20} MiB")
        if not stat.S_ISREG(status.st_mode):
            raise InputError(display_path(file), "is not a regular file")
        decoded, encoding = webencodings.decode(file.read_bytes(), webencodings.UTF8, errors="strict")
    except OSError as error:
        raise InputError(display_path(file), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(display_path(file), "is not UTF-8 text; save it as UTF-8", line) from None
    text: str = decoded
    if only_utf8 and encoding.name != "utf-8":
        cause = "is not UTF-8 text but UTF-16, which agents cannot load; save it as UTF-8"
        raise InputError(display_path(file), cause)
    if "\0" in text:
        raise InputError(display_path(file), "holds NUL bytes, so it is not text; save it as UTF-8")
    if text.startswith("{\\rtf"):
        raise InputError(display_path(file), "is rich text; save it as plain text")
    # Concatenated files have byte order marks in the middle, and DOS ends a file with Ctrl-Z.
    if "\r" in text or "\ufeff" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff").removesuffix("\x1a")


def nesting_error(file: Path, line: int) -> LimitError:
    return LimitError(display_path(file), f"is nested deeper than the limit of {MAX_NESTING}", line)
