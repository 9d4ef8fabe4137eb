"""Runs the CLI where no process can be observed."""

import subprocess
import sys
from pathlib import Path

import skillvigil.sandbox
from support.repo import CLI, Result

# A process can have only one listener, as under some container runtimes. This one lets everything start.
_HOLD_THE_LISTENER = f"""
import os, select, sys
sys.path.append({str(Path(skillvigil.sandbox.__file__).parent)!r})
from supervisor.observer import SyscallObserver
observer = SyscallObserver(False, None, hosts=True)
child, listener = observer.fork()
if not child:
    os.execv(sys.argv[1], sys.argv[1:])
while not (ended := os.waitpid(child, os.WNOHANG))[0]:
    if select.select([listener], [], [], 0.1)[0]:
        observer.handle_syscall(listener)
sys.exit(os.waitstatus_to_exitcode(ended[1]))
"""


def run_unobserved(repo, *args):
    out = repo.base / "unobserved"
    command = [sys.executable, "-c", _HOLD_THE_LISTENER, *CLI, "run", *map(str, args), "--out", out]
    done = subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr, out)
