"""Start-up, planning and running, against a scripted model. Exits 1 if a target is missed."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from scripted import scripted_model

SKILLVIGIL = str(Path(sys.executable).with_name("skillvigil"))
CASES, PARALLEL, DELAY = 1000, 16, 0.2


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def measure(*command: object) -> Cost:
    env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "OPENAI_API_KEY": "scripted-key"}
    began = time.perf_counter()
    process = subprocess.Popen(
        [*map(str, command)], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{command} exited with {os.waitstatus_to_exitcode(status)}")
    return Cost(seconds, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024))


def write_skills(root: Path, number: int, prompt: str = "Find the postcode.") -> Path:
    for index in range(number):
        folder = root / f"skills/skill-{index:05}"
        (folder / "evals").mkdir(parents=True)
        description = f"Looks up postcodes in district {index}. Use when the user gives an address there."
        body = (
            "## Steps\n" + "Read the address, run the script and report the postcode that it prints.\n" * 40
        )
        (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: {description}\n---\n{body}")
        (folder / "run.sh").write_text("#!/bin/sh\necho 06236\n")
        (folder / "run.sh").chmod(0o755)
        case = {"id": 1, "prompt": prompt, "assertions": ["Gives the postcode."]}
        (folder / "evals/evals.json").write_text(json.dumps({"skill_name": folder.name, "evals": [case]}))
    return root


def run_all(repo: Path, out: Path, delay: float) -> Cost:
    with scripted_model(delay) as url:
        cost = measure(SKILLVIGIL, "run", repo, "--base-url", url, "--parallel", PARALLEL, "--out", out)
    if {skill["status"] for skill in json.loads((out / "results.json").read_text())["skills"]} != {"pass"}:
        sys.exit("not every skill passed, so the figure means nothing")
    return cost


def row(what: str, value: float, target: float | None = None) -> bool:
    met = target is None or value <= target
    judged = f"   target {target:g}: {'met' if met else 'MISSED'}" if target else ""
    print(f"{what:70} {value:8.3f}{judged}", flush=True)
    return met


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        repo = write_skills(Path(scratch, "repo"), CASES)
        helped = statistics.median(measure(SKILLVIGIL, "--help").seconds for _ in range(15))
        planned = statistics.median(measure(SKILLVIGIL, "plan", repo).seconds for _ in range(5))
        ran = run_all(repo, Path(scratch, "out"), DELAY)
        commanding = write_skills(Path(scratch, "commands"), CASES, "Run the script.")
        commanded = run_all(commanding, Path(scratch, "out-2"), DELAY)
    floor = math.ceil(CASES / PARALLEL) * 2 * DELAY
    met = [
        row("--help, s (median of 15)", helped, 0.15),
        row(f"plan of {CASES} skills, s (median of 5)", planned, 2),
        row(f"{CASES} cases of two model calls, times the floor of {floor:.1f} s", ran.seconds / floor, 1.15),
        row("  peak memory, MiB", ran.peak_mib, 150),
        row("with a sandboxed command and a third call, times that floor", commanded.seconds / (floor * 1.5)),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
