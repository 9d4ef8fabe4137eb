"""A child process's pipe to its parent: reads one request, writes one answer, exits with the parent."""

import json
import os
import signal
import sys
import threading
from typing import Any


class ParentPipe:
    def __init__(self) -> None:
        # Ctrl-C reaches the whole process group, and the parent handles it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Libraries print too, so the answer gets a descriptor of its own.
        self._answers = os.dup(1)
        os.dup2(2, 1)
        self.request: dict[str, Any] = json.loads(sys.stdin.readline())
        self._watcher = threading.Thread(target=_exit_with_parent, daemon=True)
        self._watcher.start()

    def answer(self, **fields: str) -> None:
        """Sends the answer, then blocks until the parent closes the pipe."""
        os.write(self._answers, json.dumps(fields).encode() + b"\n")
        self._watcher.join()


def _exit_with_parent() -> None:
    # The kernel closes the pipe however the parent ends, kill -9 included, on every POSIX system.
    os.read(0, 1)
    os._exit(0)
