"""The rot benchmark: daily runs through `run` and `publish`, scored against what really happened.

The agent and the judge are scripted, so it measures the pipeline and not a model. Exits 1 on a missed target.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from scoring import Score, score
from simulate import simulate
from world import MIN_DAYS, MIN_SKILLS, World

COUNTS = ("skill-runs", "false issues", "breaks", "missed", "late", "false closes")
VALUES = {
    "runs until the issue": "full runs until a break's issue",
    "runs until a host's issue": "the same for a host's break",
    "silent runs": "a skill's longest silence, in runs",
    "notifications": "notifications for a break",
    "flapping": "notifications for a skill that breaks 6 times in 11 runs",
}
# An issue may be left open at the end, since in a noisy repository it waits for three passes in a row.
MUST_BE_NONE = ("missed", "late", "long silences", "noisy breaks", "false closes")


def run_one(seed: int, probe: str, args: argparse.Namespace) -> Score:
    world = World(seed, args.skills, args.days)
    diary = simulate(world, probe, args.sandbox)
    result = score(world, diary)
    lines = [f"seed {seed}, --probe {probe}: {dict(result.counts)}"]
    for count, what, skill, day in result.findings:
        runs = " ".join(diary.statuses.get((d, skill), "-") for d in range(max(0, day - 7), day + 1))
        lines.append(f"  {count}: {what}, {skill} on day {day}, after {runs}")
    print("\n".join(lines), file=sys.stderr, flush=True)
    return result


def print_table(totals: dict[str, Score]) -> None:
    print(f"| | {' | '.join(f'`--probe {probe}`' for probe in totals)} |")
    print("|---" * (len(totals) + 1) + "|")
    for name in (*COUNTS, "tokens", "healthy tokens"):
        print(f"| {name} | {' | '.join(f'{total.counts[name]:,}' for total in totals.values())} |")
    for name, label in VALUES.items():
        lists = (total.values[name] or [0] for total in totals.values())
        print(f"| {label} | {' | '.join(f'mean {mean(v):.2f}, most {max(v)}' for v in lists)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--skills", type=int, default=30, help=f"at least {MIN_SKILLS}")
    parser.add_argument("--days", type=int, default=40, help=f"at least {MIN_DAYS}")
    parser.add_argument("--probe", nargs="+", choices=("off", "first"), default=["off", "first"])
    parser.add_argument("--sandbox", choices=("auto", "none"), default="auto")
    parser.add_argument("--jobs", type=int, default=4, help="simulations at the same time")
    args = parser.parse_args()
    if args.skills < MIN_SKILLS or args.days < MIN_DAYS:
        parser.error(f"the events need {MIN_SKILLS} skills and {MIN_DAYS} days")
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    totals = {probe: Score() for probe in args.probe}
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        runs = [(probe, pool.submit(run_one, seed, probe, args)) for seed in seeds for probe in totals]
        for probe, run in runs:
            totals[probe].add(run.result())
    print_table(totals)
    counts = [total.counts for total in totals.values()]
    is_sound = all(
        c["false issues"] * 2000 < c["skill-runs"] and not any(map(c.get, MUST_BE_NONE)) for c in counts
    )
    if len(totals) == 1:
        return 0 if is_sound else 1
    off, first = totals["off"].counts, totals["first"].counts
    overall, healthy = (first[name] / off[name] for name in ("tokens", "healthy tokens"))
    print(f"\nProbes spend {overall:.1%} of the tokens in all, and {healthy:.1%} on healthy skills.")
    return 0 if is_sound and healthy <= 0.1 else 1


if __name__ == "__main__":
    sys.exit(main())
