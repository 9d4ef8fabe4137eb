"""What another build of Python lacks must not hang a trial, which would be blamed on its skill."""

import socket
import subprocess
import sys

import pytest

from skillvigil.sandbox.supervisor import main as supervisor
from skillvigil.sandbox.supervisor import programs as tracer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="programs are watched only on Linux")


def test_a_refusal_is_told_on_a_python_without_pidfd_open():
    script = (
        "import os, runpy, sys; vars(os).pop('pidfd_open', None); "
        f"runpy.run_path({tracer.__file__!r})['Tracer']()._write(os.getpid(), 1, b'refused')"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout == b"refused"
    )


def test_a_supervisor_that_crashes_while_watching_ends():
    ours, theirs = socket.socketpair()
    script = f"import runpy, select; del select.select; runpy.run_path({supervisor.__file__!r})['main']()"
    with ours, theirs:
        command = [sys.executable, "-c", script, str(theirs.fileno()), "watch"]
        done = subprocess.run(
            command, pass_fds=[theirs.fileno()], capture_output=True, text=True, timeout=120
        )
    assert done.returncode == 1
    assert "AttributeError" in done.stdout + done.stderr
