"""How time and memory grow with the number of skills, and a trial's time with its repository.

Exits 1 if a target is missed.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import SKILLVIGIL, Cost, measure, row, typical
from scripted import BREAK_IT, RUN_IT, scripted_model
from workload import PARALLEL, PROMPT, write_skills

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.github_stub import REPO, GitHubStub

ONE_BROKEN_IN = 100
TRIED, OTHER_FILES = 10, 70  # in the smaller repository, which so has 100 files


def costs_of(number: int, scratch: Path, rounds: int) -> dict[str, Cost]:
    prompts = (PROMPT if index % ONE_BROKEN_IN else BREAK_IT for index in range(number))
    repo, out = write_skills(scratch / f"repo-{number}", prompts), scratch / f"out-{number}"

    def run() -> Cost:
        with scripted_model(0, scratch / "log") as url:
            flags = ["--base-url", url, "--parallel", PARALLEL, "--sandbox", "bwrap"]
            return measure(SKILLVIGIL, "run", repo, *flags, "--out", out, expect=1)

    def publish() -> Cost:
        github = GitHubStub()
        cost = measure(SKILLVIGIL, "publish", out, "--repo", REPO, "--create-issues", env=github.env)
        github.close()
        if not github.issues:
            sys.exit("publish opened no issue, so the figure means nothing")
        return cost

    commands = {
        "plan": lambda: measure(SKILLVIGIL, "plan", repo),
        "run": run,
        "report": lambda: measure(SKILLVIGIL, "report", out),
        "report --format html": lambda: measure(SKILLVIGIL, "report", out, "--format", "html"),
        "publish": publish,
    }
    return {name: typical(command() for _ in range(rounds)) for name, command in commands.items()}


def trials_in(times: int, scratch: Path, rounds: int) -> dict[str, float]:
    """The same skills are tried, each with one sandboxed command, among `times` as many skills and files."""
    repo, out = write_skills(scratch / f"among-{times}", [RUN_IT] * TRIED * times), scratch / "out"
    for index in range(OTHER_FILES * times):
        file = repo / f"src/package-{index // 20}/module-{index}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("print('a module')\n" * 200)
    taken: dict[str, list[float]] = {
        "a trial": [],
        "the first trial": [],
        f"a whole run of {TRIED} trials": [],
    }
    for _ in range(rounds):
        with scripted_model(0, scratch / "log") as url:
            flags = ["--skill", "skill-0000?", "--base-url", url, "--parallel", 1, "--sandbox", "bwrap"]
            whole = measure(SKILLVIGIL, "run", repo, *flags, "--out", out).seconds
        skills = json.loads((out / "results.json").read_text())["skills"]
        # From start to start, since a trial's own clock leaves out making and removing its folders.
        starts = (skill["cases"][0]["trials"][0]["started_at"] for skill in skills)
        trials = [after - before for before, after in itertools.pairwise(starts)]
        for values, value in zip(taken.values(), (statistics.median(trials), trials[0], whole), strict=True):
            values.append(value)
    return {what: statistics.median(values) for what, values in taken.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=3, help="for a median; 10,000 skills get one")
    options, met = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (trials_in(times, Path(scratch), options.rounds) for times in (1, 100))
        for what in small:
            told = f"{what}, in a repository 100 times larger ({small[what]:.3f} s, {large[what]:.3f} s)"
            met.append(row(told, large[what] / small[what], 1.5 if what == "a trial" else None))
        costs = {n: costs_of(n, Path(scratch), options.rounds if n < 10_000 else 1) for n in options.sizes}
    for fewer, more in itertools.pairwise(options.sizes):
        print(f"from {fewer:,} skills to {more:,}")
        for name, before in costs[fewer].items():
            after = costs[more][name]
            seconds = f"{before.seconds:.2f} s, {after.seconds:.2f} s"
            memory = f"{before.peak_mib:.0f} MiB, {after.peak_mib:.0f} MiB"
            met.append(row(f"  {name}: time ({seconds})", after.seconds / before.seconds, 11))
            met.append(row(f"  {name}: memory ({memory})", after.peak_mib / before.peak_mib, 3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
