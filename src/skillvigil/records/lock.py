"""Locks a folder for one process. The kernel releases the lock if that process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillvigil.common.errors import UsageError, write_error
from skillvigil.parsing import display_path

LOCK_FILE = ".skillvigil.lock"


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o644)
    except OSError as error:
        raise write_error(display_path(folder), error) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(lock, 20).decode(errors="replace").strip()
            raise UsageError(
                f"{display_path(folder)} is locked: in use by another run (process {holder})"
            ) from None
        with suppress(OSError):  # the lock works without the process id, as on a full disk
            os.ftruncate(lock, 0)
            os.write(lock, f"{os.getpid()}\n".encode())
        yield
    finally:
        os.close(lock)
