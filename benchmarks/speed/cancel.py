"""How long a large run takes to end when it is cancelled near its end. Exits 1 if a runner would kill it."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import SKILLVIGIL, row
from scripted import RUN_IT, scripted_model
from workload import PARALLEL, PROMPT, write_skills

GRACE_SEC = 10  # GitHub's runner sends SIGINT, SIGTERM after 7.5 s, and kills after 2.5 s more


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def busy_processes(number: int) -> Iterator[None]:
    processes = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(number)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", type=int, nargs="?", default=10_000)
    parser.add_argument("--load", type=int, default=0, help="busy processes to start just before the signal")
    args = parser.parse_args()
    number = args.skills
    with tempfile.TemporaryDirectory() as name, scripted_model(0, Path(name, "log")) as url:
        repo, out = write_skills(Path(name, "repo"), [PROMPT] * (number - 1) + [RUN_IT]), Path(name, "out")
        max(repo.glob("skills/*/run.sh")).write_text("#!/bin/sh\nsleep 3600\n")
        flags = ["--base-url", url, "--parallel", PARALLEL, "--timeout", 0, "--state", Path(name, "state")]
        command = [*map(str, (SKILLVIGIL, "run", repo, *flags, "--out", out))]
        env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "OPENAI_API_KEY": "scripted-key"}
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            assert run.stderr
            next(line for line in run.stderr if b"%d/%d]" % (number - 1, number) in line)
            with busy_processes(args.load):
                began, cpu = time.time(), cpu_seconds(run.pid)
                run.send_signal(signal.SIGINT)
                os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
                ended, cpu = time.time() - began, cpu_seconds(run.pid) - cpu
        statuses = [skill["status"] for skill in json.loads((out / "results.json").read_text())["skills"]]
        if (run.returncode, statuses) != (130, ["pass"] * (number - 1) + ["error"]):
            sys.exit("the run did not end as a cancelled one should, so the figures mean nothing")
        written = (out / "results.json").stat().st_mtime - began
        print("written:", *sorted(file.name for file in out.glob("[a-z]*.*")))
    row(f"{number:,} skills: seconds from SIGINT to results.json", written, GRACE_SEC)
    row("seconds of processor time to the end of the process", cpu, None)
    return 0 if row("seconds to the end of the process", ended, GRACE_SEC) else 1


if __name__ == "__main__":
    sys.exit(main())
