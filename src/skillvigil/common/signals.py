"""Handles SIGINT, SIGTERM and SIGHUP.

Only the first signal counts: GitHub's runner sends SIGTERM 7.5 s after SIGINT, and that must not
interrupt the writing of results.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_OPTIONAL_WORK_SEC = 4  # after the signal; what follows must fit in the rest of the runner's 10 s
_MIN_STEP_SEC = 0.2  # enough for a small run that was slow to stop

_received: list[float] = []  # when the signal came


class OutOfTime(BaseException):
    """Like `KeyboardInterrupt`, it can be raised anywhere, and `except Exception` must not catch it."""


def _interrupt() -> None:
    raise KeyboardInterrupt


_handlers: list[Callable[[], object]] = [_interrupt]


def install_handlers() -> None:
    """Installs the signal handlers. By default, a signal then raises `KeyboardInterrupt`."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _on_signal)
    # Windows has no SIGHUP, and nohup has it ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _on_signal)


def stop_requested() -> bool:
    """Whether a signal has arrived. Threads poll this, since they cannot be cancelled."""
    return bool(_received)


@contextmanager
def handled_by(handler: Callable[[], object]) -> Iterator[None]:
    _handlers.append(handler)
    try:
        yield
    finally:
        _handlers.pop()


def deferred() -> AbstractContextManager[None]:
    """Protects work that must not be left half done. A signal is only recorded, for `stop_requested`."""
    return handled_by(lambda: None)


def seconds_left() -> float:
    """The time that remains for optional work. Call it only after a signal."""
    return max(0, _received[0] + _OPTIONAL_WORK_SEC - time.monotonic())


@contextmanager
def time_limited() -> Iterator[None]:
    """Like `deferred`, but raises `OutOfTime` in work that goes on for too long after a signal."""

    def run_out(*_: object) -> None:
        raise OutOfTime

    def start_timer() -> None:
        signal.signal(signal.SIGALRM, run_out)
        signal.setitimer(signal.ITIMER_REAL, max(seconds_left(), _MIN_STEP_SEC))

    with handled_by(start_timer):
        try:
            if stop_requested():
                start_timer()
            yield
        finally:
            if stop_requested():
                signal.setitimer(signal.ITIMER_REAL, 0)


def _on_signal(_number: int, _frame: FrameType | None) -> None:
    if not _received:
        _received.append(time.monotonic())
        _handlers[-1]()
