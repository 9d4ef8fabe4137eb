"""Handles SIGINT, SIGTERM and SIGHUP.

Only the first signal counts: GitHub's runner sends SIGTERM 7.5 s after SIGINT, and that must not
interrupt the writing of results.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

_received: list[int] = []


def _interrupt() -> None:
    raise KeyboardInterrupt


_handlers: list[Callable[[], object]] = [_interrupt]


def install_handlers() -> None:
    """Installs the signal handlers. By default, a signal then raises `KeyboardInterrupt`."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup
            signal.signal(stop, _on_signal)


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
    """Protects work that must not be left half done. A signal is only recorded, for `requested`."""
    return handled_by(lambda: None)


def _on_signal(number: int, _: FrameType | None) -> None:
    if not _received:
        _received.append(number)
        _handlers[-1]()
