"""What observing hosts adds to the processor time of a sandboxed trial. Exits 1 past the target.

Trials with and without it take turns in one run, so that a busy machine slows both alike. The model
answers at once, so the share is the largest that it can be.
"""

import argparse
import os
import resource
import sys
import tempfile
from itertools import cycle, pairwise
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

from scripted import RUN_IT, scripted_model
from workload import write_skills

from skillvigil import run_skills
from skillvigil.engine.workers import Progress
from skillvigil.sandbox.host_log import HostLog

TARGET = 0.03


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class Clock(Progress):
    def __init__(self) -> None:
        self.times: list[float] = []
        self.hosts: list[int] = []

    def finished(self, key, name, case) -> None:
        self.times.append(cpu_seconds())
        self.hosts.append(len(case.trials[0].hosts))


def measure(repo: Path, url: str, hosts: int) -> list[tuple[float, float]]:
    """Returns pairs of neighbouring trials: the seconds without observing, and with it."""
    clock, turns = Clock(), cycle((HostLog, lambda _: None))
    with patch("skillvigil.trial.collect_evidence.HostLog", lambda commands: next(turns)(commands)):
        run_skills(
            repo, base_url=url, parallel=1, sandbox="bwrap", out=repo.with_suffix(".out"), progress=clock
        )
    assert (set(clock.hosts[::2]), set(clock.hosts[1::2])) == ({hosts}, {0})
    seconds = [later - earlier for earlier, later in pairwise(clock.times)]
    return list(zip(seconds[::2], seconds[1::2], strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=300)
    number, is_met = parser.parse_args().pairs, True
    os.environ["OPENAI_API_KEY"] = "scripted-key"
    with tempfile.TemporaryDirectory() as name, scripted_model(0, Path(name, "log")) as url:
        for label, script in {
            "no request": "echo 1",
            "one request": f"curl -s {url}",
            "no script": "",
        }.items():
            repo = write_skills(Path(name, label), [RUN_IT] * (2 * number + 1))
            for file in repo.glob("skills/*/run.sh"):
                file.write_text(f"#!/bin/sh\n{script}\n") if script else file.unlink()
            pairs = measure(repo, url, hosts=int(url in script))
            base = median(without for without, _ in pairs)
            low, added, high = quantiles((observed - without) / base for without, observed in pairs)
            margin = 1.57 * (high - low) / number**0.5  # of the median, at about 95%
            cost = f"{added * base * 1000:+.1f} ms on {base * 1000:.0f} ms a trial"
            print(f"{label}: {cost}, or {added:+.1%} (±{margin:.1%})", flush=True)
            is_met &= added <= TARGET
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
