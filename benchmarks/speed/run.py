"""1,000 cases against a scripted model: skillvigil, a bare loop of its requests and, if asked, its peers.

Exits 1 if a target is missed.
"""

import argparse
import math
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measuring import Cost, measure, row, typical
from scripted import RUN_IT, scripted_model
from testers import OURS, PEERS, Tester
from workload import PARALLEL, PROMPT, write_skills

DELAY = 0.2
HEALTH_CHECKS = 2


@dataclass(frozen=True)
class Figures:
    help: Cost
    at_once: Cost
    delayed: Cost

    @property
    def peak_mib(self) -> float:
        return max(self.at_once.peak_mib, self.delayed.peak_mib)


def run_cases(tester: Tester, repo: Path, delay: float, calls: int) -> Cost:
    """The requests that it made are left beside the repository."""
    log = repo.with_suffix(".jsonl")
    with tempfile.TemporaryDirectory() as folder, scripted_model(delay, log) as url:
        arguments = tester.arguments(repo, url, Path(folder))
        cost = measure(*tester.program, *arguments, env={**tester.env, "HOME": folder}, cwd=Path(folder))
    with log.open("rb") as lines:
        made = sum(1 for _ in lines) - HEALTH_CHECKS * (tester is OURS)
    if made != calls:
        sys.exit(f"{tester.name} made {made} model calls, not {calls}, so its time cannot be compared")
    return cost


def bare_loop(method: str, repo: Path) -> Cost:
    with scripted_model(0, repo.with_suffix(".again")) as url:
        script = Path(__file__).with_name("bare_loop.py")
        return measure(sys.executable, script, method, url, repo.with_suffix(".jsonl"), PARALLEL)


def figures_of(tester: Tester, repo: Path, cases: int, rounds: int, floor: float) -> Figures:
    env = {**tester.env, "HOME": str(repo.parent)}
    figures = Figures(
        typical(measure(*tester.program, "--help", env=env) for _ in range(5 * rounds)),
        typical(run_cases(tester, repo, 0, 2 * cases) for _ in range(rounds)),
        typical(run_cases(tester, repo, DELAY, 2 * cases) for _ in range(rounds)),
    )
    delayed = f"{figures.delayed.seconds:.1f} s, {figures.delayed.seconds / floor:.3f} x floor"
    print(
        f"{tester.name:18} --help {figures.help.seconds:.3f} s   at once {figures.at_once.seconds:.2f} s   "
        f"at {DELAY * 1000:.0f} ms {delayed}   peak {figures.peak_mib:.0f} MiB",
        flush=True,
    )
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="run the peers too; `make peers` installs them")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="for a median; a peer of minutes gets one")
    options = parser.parse_args()
    cases, rounds = options.cases, options.rounds
    floor = math.ceil(cases / PARALLEL) * 2 * DELAY
    with tempfile.TemporaryDirectory() as scratch:
        repo = write_skills(Path(scratch, "repo"), [PROMPT] * cases)
        ours = figures_of(OURS, repo, cases, rounds, floor)
        loops = {way: typical(bare_loop(way, repo) for _ in range(rounds)) for way in ("create", "post")}
        peers = [
            figures_of(peer, repo, cases, rounds if peer is PEERS[0] else 1, floor)
            for peer in PEERS * options.peers
        ]
        commanding = write_skills(Path(scratch, "commands"), [RUN_IT] * cases)
        commanded = run_cases(OURS, commanding, DELAY, 3 * cases)
    met = [
        row(
            f"at {DELAY * 1000:.0f} ms, times the floor of {floor:.1f} s", ours.delayed.seconds / floor, 1.10
        ),
        row(
            "  with a sandboxed command and a third call, times that floor", commanded.seconds / (floor * 1.5)
        ),
        *(
            row(
                f"at once, times a bare loop of `{way}` ({loop.seconds:.2f} s)",
                ours.at_once.seconds / loop.seconds,
                1.3,
            )
            for way, loop in loops.items()
        ),
        row("peak memory, MiB", ours.peak_mib, min([100, *(round(peer.peak_mib) for peer in peers)])),
        row("--help, s", ours.help.seconds, 0.1),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
