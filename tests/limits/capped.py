"""The CLI as a process that the kernel ends if it takes too much memory or processor time."""

import ctypes
import os
import resource
import sys
import tempfile
from pathlib import Path

import pytest
from support import forked_cli
from support.repo import Repo, Result

MIB = 1024**2
_M_ARENA_MAX = -8
FINDS = [{"checks": [{"type": "output", "contains": "06236"}]}]
ALL = bool(os.environ.get("SKILLVIGIL_ALL_LIMITS"))
slow = pytest.mark.skipif(not ALL, reason="`make test-limits` runs it")


class Capped(Repo):
    """The caps are several times what the work takes, and far below what a runaway would."""

    memory = 384 * MIB  # of address space, beyond that of the imports
    seconds = 20
    disk = None

    def cli(self, *args, env=None, timeout=600):
        caps = {"CAPS": f"{self.memory} {self.seconds} {self.disk.holder.pid if self.disk else 0}"}
        environ = self._environ(caps | (env or {}))
        code, stdout, stderr = forked_cli.run([*map(str, args)], self.root, environ, timeout, "limits.capped")
        said = f"exit {code}: {stdout[-2000:]}{stderr[-3000:]}"
        assert code in (0, 1, 2, 3), said
        assert "Traceback" not in stderr and "out of memory" not in stderr, said
        return Result(code, stdout, stderr)

    def sparse(self, path, size):
        file = self.write(path, "")
        os.truncate(file, size)
        return file


def outcomes(results):
    return {skill["name"]: (skill["status"], skill["blame"]) for skill in results["skills"]}


def main():
    from skillvigil.cli import main

    tempfile.tempdir = os.environ.get("ONLY_TEMP")  # with TMPDIR, Python would go on to /tmp
    for stream in os.environ.get("FULL_STREAMS", ""):
        os.dup2(os.open("/dev/full", os.O_WRONLY), int(stream))
    if sys.platform == "linux":
        memory, seconds, holder = map(int, os.environ.pop("CAPS").split())
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # or each thread reserves 64 MiB that it never uses
        if holder:
            _join(holder)
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + memory, mapped + memory))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    main()


def _join(holder):
    """Enters the namespaces in which a `SmallDisk` is mounted."""
    folder = Path.cwd()
    for kind in ("user", "mnt"):
        assert ctypes.CDLL(None).setns(os.open(f"/proc/{holder}/ns/{kind}", os.O_RDONLY), 0) == 0
    os.chdir(folder)
