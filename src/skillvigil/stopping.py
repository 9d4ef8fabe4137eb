"""What becomes of SIGINT, SIGTERM and SIGHUP.

The first of them counts and the rest are ignored: GitHub's runner sends SIGTERM 7.5 s after SIGINT, and
that must not cut short the writing of results.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_received: list[int] = []


def _interrupt() -> None:
    raise KeyboardInterrupt


_answers: list[Callable[[], object]] = [_interrupt]


def listen() -> None:
    """For an entry point. From here on, a signal raises `KeyboardInterrupt` unless it is answered."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
            signal.signal(stop, _receive)


def requested() -> bool:
    """For work that cannot be cancelled from outside, such as a thread's."""
    return bool(_received)


@contextmanager
def answered_by(answer: Callable[[], object]) -> Iterator[None]:
    _answers.append(answer)
    try:
        yield
    finally:
        _answers.pop()


def held() -> AbstractContextManager[None]:
    """For work that must not be left half done. A signal then shows only in `requested`."""
    return answered_by(lambda: None)


def _receive(number: int, _: FrameType | None) -> None:
    if not _received:
        _received.append(number)
        _answers[-1]()
