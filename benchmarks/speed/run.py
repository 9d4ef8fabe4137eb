"""1,000 cases against a scripted model: skillvigil, a bare loop of its requests and, if asked, its peers.

Exits 1 if a target is missed.
"""

import argparse
import json
import math
import sys
import tempfile
from bisect import bisect
from pathlib import Path

from measuring import Cost, measure, row, typical
from scripted import RUN_IT, scripted_model
from testers import OURS, PEERS, Tester
from workload import PARALLEL, PROMPT, write_skills

DELAY = 0.2
HEALTH_CHECKS = 2
LOOPS = ("create", "post")
MAKES_A_FILE = "echo 06236 >postcode.txt; echo 06236"


def run_cases(tester: Tester, repo: Path, delay: float, calls: int, *, with_evidence: bool = False) -> Cost:
    """The requests that it made are left beside the repository."""
    log, checks = repo.with_suffix(".jsonl"), HEALTH_CHECKS * (tester is OURS)
    # It is kept to the end, since ext4 makes files slowly just after a removal.
    folder = Path(tempfile.mkdtemp(dir=repo.parent))
    with scripted_model(delay, log) as url:
        arguments = tester.arguments(repo, url, folder)
        cost = measure(*tester.program, *arguments, env={**tester.env, "HOME": str(folder)}, cwd=folder)
    asked, answered = json.loads(log.with_suffix(".times").read_text())
    if (made := len(asked) - checks) != calls:
        sys.exit(f"{tester.name} made {made} model calls, not {calls}, so its time cannot be compared")
    if (at_once := max(n + 1 - bisect(answered, at) for n, at in enumerate(asked))) > PARALLEL:
        sys.exit(f"{tester.name} had {at_once} requests in flight, so its time cannot be compared")
    if with_evidence and sum(map(has_all_evidence, folder.glob("out/trials/*"))) != calls / 3:
        sys.exit("a trial lacks some evidence, so the time is not that of a fully observed run")
    if delay:
        before, after = asked[checks] - cost.began, cost.began + cost.seconds - answered[-1]
        ends = f"{before:.2f} s before the first case's request, {after:.2f} s after the last reply"
        print(f"  {cost.seconds:.2f} s for {calls} calls: {ends}", file=sys.stderr)
    return cost


def has_all_evidence(trial: Path) -> bool:
    """A note would say that scripts were not observed, and no list of connections that hosts were not."""
    evidence = json.loads((trial / "trial.json").read_text())["evidence"]
    kept = [file["path"] for file in evidence["files"] if file["kept"]]
    found = evidence["ran"], evidence["notes"], evidence["connections"], kept
    return found == (["run.sh"], [], [], ["postcode.txt"])


def bare_loop(method: str, repo: Path, delay: float = 0) -> Cost:
    with scripted_model(delay, repo.with_suffix(".again")) as url:
        script = Path(__file__).with_name("bare_loop.py")
        return measure(sys.executable, script, method, url, repo.with_suffix(".jsonl"), PARALLEL)


def one_round(tester: Tester, repo: Path, cases: int) -> dict[str, Cost]:
    env = {**tester.env, "HOME": str(repo.parent)}
    costs = {
        "help": typical(measure(*tester.program, "--help", env=env) for _ in range(5)),
        "delayed": run_cases(tester, repo, DELAY, 2 * cases),
        "at once": run_cases(tester, repo, 0, 2 * cases),
    }
    if tester is OURS:
        costs |= {way: bare_loop(way, repo) for way in LOOPS}
        costs["delayed loop"] = bare_loop("post", repo, DELAY)  # the least that a user of the SDK can take
    return costs


def summed_up(name: str, rounds: list[dict[str, Cost]], floor: float) -> dict[str, Cost]:
    costs = {what: typical(taken[what] for taken in rounds) for what in rounds[0]}

    def shown(what: str) -> str:
        seconds = sorted(taken[what].seconds for taken in rounds)
        return f"{costs[what].seconds:.2f} s" + f" ({seconds[0]:.2f} to {seconds[-1]:.2f})" * (
            len(rounds) > 1
        )

    print(
        f"{name:18} --help {costs['help'].seconds:.3f} s   at once {shown('at once')}   "
        f"at {DELAY * 1000:.0f} ms {shown('delayed')}, {costs['delayed'].seconds / floor:.3f} x floor   "
        f"peak {peak_of(costs):.0f} MiB"
    )
    return costs


def peak_of(costs: dict[str, Cost]) -> float:
    return max(costs["at once"].peak_mib, costs["delayed"].peak_mib)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="run the peers too; `make peers` installs them")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="for a median; a slow peer gets one")
    options = parser.parse_args()
    cases, testers = options.cases, [OURS, *PEERS * options.peers]
    floor = math.ceil(cases / PARALLEL) * 2 * DELAY
    taken: dict[str, list[dict[str, Cost]]] = {tester.name: [] for tester in testers}
    with tempfile.TemporaryDirectory() as scratch:
        repo = write_skills(Path(scratch, "repo"), [PROMPT] * cases)
        # In turns, so that a busy spell of the machine does not fall on one tool alone.
        for left in reversed(range(options.rounds)):
            for tester in (tester for tester in testers if not (tester.slow and left)):
                print(f"{tester.name}...", file=sys.stderr)
                taken[tester.name].append(one_round(tester, repo, cases))
        commanding = write_skills(Path(scratch, "commands"), [RUN_IT] * cases, MAKES_A_FILE)
        print("skillvigil, with a command in each case...", file=sys.stderr)
        commanded = typical(
            run_cases(OURS, commanding, DELAY, 3 * cases, with_evidence=True) for _ in range(options.rounds)
        )
    ours, *peers = (summed_up(name, rounds, floor) for name, rounds in taken.items())
    delayed, at_once, least = (ours[what].seconds for what in ("delayed", "at once", "delayed loop"))
    fastest = min((peer["delayed"].seconds for peer in peers), default=None)
    with_command = f"with a sandboxed command and all evidence ({commanded.seconds:.2f} s)"
    peak = max(peak_of(ours), commanded.peak_mib)
    met = [
        row(f"at {DELAY * 1000:.0f} ms, times the floor of {floor:.1f} s", delayed / floor, 1.10),
        not fastest or row(f"  times the fastest peer's {fastest:.2f} s", delayed / fastest, 1),
        row(f"  a bare loop of `post` ({least:.2f} s), times the floor", least / floor),
        row(f"{with_command}, times {floor * 1.5:.1f} s", commanded.seconds / (floor * 1.5), 1.15),
        *(
            row(f"at once, times a bare loop of `{way}` ({loop:.2f} s)", at_once / loop, 1.3)
            for way, loop in ((way, ours[way].seconds) for way in LOOPS)
        ),
        row("peak memory of any run, MiB", peak, min([100, *(round(peak_of(peer)) for peer in peers)])),
        row("--help, s", ours["help"].seconds, 0.1),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
