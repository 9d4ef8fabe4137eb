"""Times a command, and prints figures beside their targets."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

SKILLVIGIL = Path(sys.executable).with_name("skillvigil")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float  # of its largest process
    began: float = 0  # by the monotonic clock, which processes share


def measure(*command: object, env: Mapping[str, str] = {}, cwd: Path | None = None, expect: int = 0) -> Cost:
    """A child's peak memory counts its parent's at the fork, so the caller must stay small."""
    env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "OPENAI_API_KEY": "scripted-key", **env}
    os.sync()  # so that it does not wait for what others wrote
    with tempfile.TemporaryFile("w+") as said:
        began = time.monotonic()
        process = subprocess.Popen([*map(str, command)], env=env, cwd=cwd, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != expect:
            said.seek(0)
            sys.exit(f"{said.read()[-2000:]}\n{process.args} exited with {process.returncode}")
    peak_mib = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return Cost(seconds, peak_mib, began)


def typical(costs: Iterable[Cost]) -> Cost:
    """The median time, and the highest peak."""
    taken = list(costs)
    return Cost(statistics.median(cost.seconds for cost in taken), max(cost.peak_mib for cost in taken))


def row(what: str, value: float, target: float | None = None) -> bool:
    met = target is None or value <= target
    judged = f"   target {target:g}: {'met' if met else 'MISSED'}" if target else ""
    print(f"{what:76} {value:8.3f}{judged}", flush=True)
    return met
