"""Machines that lack something skillvigil uses."""

import shutil
import subprocess
import sys

import pytest

LIKE_WINDOWS = """import signal, sys, click
sys.platform, sys.modules["fcntl"] = "win32", None
del signal.SIGHUP
"""
OLD_BWRAP = """#!/bin/bash
[ "$1" = --help ] && {{ {program} --help | grep -v -e --size; exit; }}
for word; do [ "$word" = --size ] && {{ echo "bwrap: Unknown option --size" >&2; exit 1; }}; done
echo "$@" >> "$0.log"
exec {program} "$@"
"""


@pytest.mark.parametrize(
    "use",
    [
        "sys.argv[1:] = ['run']; from skillvigil.cli import main; main()",
        "import skillvigil\ntry: skillvigil.run_skills\n"
        "except skillvigil.UsageError as error: print(error); sys.exit(2)",
    ],
    ids=["cli", "api"],
)
def test_windows_is_told_to_use_wsl(use):
    done = subprocess.run([sys.executable, "-c", LIKE_WINDOWS + use], capture_output=True, text=True)
    assert (done.returncode, (done.stdout + done.stderr).count("\n")) == (2, 1)
    assert "inside WSL" in done.stdout + done.stderr


def test_a_bubblewrap_without_size(repo, bwrap):
    old = repo.write("../bin/bwrap", OLD_BWRAP.format(program=shutil.which("bwrap")), executable=True)
    repo.env["PATH"] = f"{old.parent.resolve()}:{repo.env['PATH']}"
    # A run folder inside an exposed one is covered with a tmpfs.
    (exposed := repo.base / "exposed").mkdir()
    repo.settings(expose=str(exposed))
    repo.skill()
    result = repo.cli("run", "--sandbox", "bwrap", "--out", exposed / "out")
    assert result.code == 0, result.stdout + result.stderr
    assert "--tmpfs" in old.with_suffix(".log").read_text()
