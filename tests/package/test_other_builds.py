"""What another build of Python lacks must not hang a trial, which would be blamed on its skill."""

import marshal
import socket
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="programs are watched only on Linux")


def test_a_refusal_is_told_on_a_python_without_pidfd_open():
    script = (
        "import os; from skillvigil.sandbox.supervisor.program_observer import ProgramObserver; "
        "vars(os).pop('pidfd_open', None); ProgramObserver()._write(os.getpid(), 1, b'refused')"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout == b"refused"
    )


def test_a_supervisor_that_crashes_while_watching_ends():
    ours, theirs = socket.socketpair()
    script = "from skillvigil.sandbox.supervisor import main; del main._as_json; main.main()"
    request = marshal.dumps({"programs": True, "scripts": None, "hosts": False, "redirect": False})
    ours.sendall(len(request).to_bytes(8) + request)
    with ours, theirs:
        command = [sys.executable, "-c", script, str(theirs.fileno())]
        done = subprocess.run(
            command, pass_fds=[theirs.fileno()], capture_output=True, text=True, timeout=120
        )
    assert done.returncode == 1
    assert "NameError" in done.stdout + done.stderr
