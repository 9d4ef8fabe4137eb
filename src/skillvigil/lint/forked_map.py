"""Spreads work over the cores. A fork inherits the loaded project, which a pool's worker would load again."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_PROCESS = 100  # fewer are not worth a fork
_MAX_PROCESSES = 8


def forked_map(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` must have no side effect. If a fork fails in any way, this process does its share."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    cores = len(os.sched_getaffinity(0)) if can_fork else 1
    count = max(1, min(cores, _MAX_PROCESSES, len(items) // _ITEMS_PER_PROCESS))
    own, *others = (items[first::count] for first in range(count))
    with ExitStack() as forks:
        replies = []
        with suppress(OSError):
            for share in others:
                replies.append(forks.enter_context(_fork(work, share)))
        results = [list(map(work, own))]
        for number, share in enumerate(others):
            try:
                results.append(pickle.load(replies[number]))
            except (IndexError, EOFError, pickle.UnpicklingError):
                results.append(list(map(work, share)))
    return [results[index % count][index // count] for index in range(len(items))]


@contextmanager
def _fork(work: Callable[[T], R], items: Sequence[T]) -> Iterator[BinaryIO]:
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as reply:
        with os.fdopen(write_end, "wb") as sink:
            if not (process := os.fork()):
                try:
                    reply.close()
                    pickle.dump(list(map(work, items)), sink)
                    sink.flush()
                finally:
                    os._exit(0)
        try:
            yield reply
        finally:
            with suppress(OSError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
