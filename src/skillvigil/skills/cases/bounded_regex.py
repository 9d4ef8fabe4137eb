"""Compiles and runs users' regular expressions within time and memory limits."""

import re
import time
from asyncio import CancelledError
from functools import lru_cache

import regex

from skillvigil.common import signals
from skillvigil.common.text import to_nfc

LIMIT_SEC = 2
MAX_SIZE = 50_000
_TOKEN = re.compile(
    r"\\.|\[\^?+\]?+(?:\\.|[^\]\\])*+\]?|(\+|\{\s*+0*+(\d{1,9})[\d,\s]*+\})\+?|[^\s?*]", re.DOTALL
)


@lru_cache(maxsize=16)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Raises `ValueError` with a message for the user."""
    if len(pattern) > MAX_SIZE or _is_too_large_unrolled(pattern):
        raise ValueError(f"is past the limit of {MAX_SIZE:,} parts, with its repetitions expanded")
    try:
        return regex.compile(to_nfc(pattern), regex.MULTILINE, cache_pattern=False)
    except Exception as error:  # `regex` also raises many kinds of built-in error
        raise ValueError(f"is not a regular expression: {error}") from None


def _is_too_large_unrolled(pattern: str) -> bool:
    """`regex` copies what is repeated, so each further `+` of `((a+)+)+` doubles its memory."""
    starts: list[int] = []  # the size at which each open group began
    size = last = 0
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            size += last * int(token[2] or 1)
        elif token[0] == "(":
            starts.append(size)
        elif token[0] == ")" and starts:
            last = size - starts.pop()
        else:
            size, last = size + 1, 1
        if size > MAX_SIZE:
            return True
    return False


class TimedRegex:
    """A pattern with one time budget for all the texts that it searches.

    Checks run it in a thread, so that it does not block other trials while their timeouts run.
    """

    def __init__(self, pattern: str) -> None:
        self.text = pattern
        self._pattern = compile_pattern(pattern)
        self._seconds_left = float(LIMIT_SEC)

    def find(self, text: str, *, partial: bool = False, start: int = 0) -> regex.Match[str] | None:
        """With `partial`, matches the start of an incomplete text. Raises `TimeoutError`."""
        if signals.stop_requested():  # a thread cannot be cancelled from outside
            raise CancelledError
        began, find = time.thread_time(), self._pattern.match if partial else self._pattern.search
        try:
            return find(text, start, partial=partial, concurrent=True, timeout=max(self._seconds_left, 0))
        except MemoryError:
            raise TimeoutError from None
        finally:
            self._seconds_left -= time.thread_time() - began
