"""Locks a folder for one process. The kernel releases the lock if that process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillvigil.documents import shown
from skillvigil.errors import UsageError, unwritable

LOCK = ".skillvigil.lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError as error:
        raise unwritable(shown(folder), error) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(lock, 20).decode(errors="replace").strip()
            raise UsageError(f"{shown(folder)} is locked: in use by another run (process {holder})") from None
        with suppress(OSError):  # the lock works without the process id, as on a full disk
            os.ftruncate(lock, 0)
            os.write(lock, f"{os.getpid()}\n".encode())
        yield
    finally:
        os.close(lock)
