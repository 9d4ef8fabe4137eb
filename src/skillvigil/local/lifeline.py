"""A child's end of the pipes: one order in, one answer out, and no life beyond the parent's."""

import json
import os
import signal
import sys
import threading
from typing import Any


class Lifeline:
    def __init__(self) -> None:
        # Ctrl-C reaches the whole process group, and it is the parent's to handle.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Libraries print too, so the answer gets a descriptor of its own.
        self._answers = os.dup(1)
        os.dup2(2, 1)
        self.order: dict[str, Any] = json.loads(sys.stdin.readline())
        self._watcher = threading.Thread(target=_exit_with_parent, daemon=True)
        self._watcher.start()

    def answer(self, **fields: str) -> None:
        """Answers, then waits for the parent to hang up."""
        os.write(self._answers, json.dumps(fields).encode() + b"\n")
        self._watcher.join()


def _exit_with_parent() -> None:
    # The kernel closes the pipe however the parent ends, kill -9 included, on every POSIX system.
    os.read(0, 1)
    os._exit(0)
