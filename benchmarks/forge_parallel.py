"""Times phase 1 of `forge` with more and more candidates, on a scripted model that is the slow part.

Usage: python benchmarks/forge_parallel.py [--delay SECONDS] [--candidates N ...]
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import forging
from support.model import ScriptedModel
from support.repo import Repo


def slowed(script, delay):
    def reply(asked):
        time.sleep(delay)
        return script(asked) if callable(script) else script

    return reply


def phase_one(candidates, delay):
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder), model)
        forging.set_up(repo, model)
        # Each program differs, or only the first would have to be run.
        model.executor = forging.executors(*(f"{forging.SOUND}# {n}\n" for n in range(candidates)))
        for role in ("criteria", "planner", "critic", "executor"):
            setattr(model, role, slowed(getattr(model, role), delay))
        process = repo.start(*forging.FORGE, "--candidates", candidates)
        said = process.communicate()
        model.close()
        if process.returncode:
            sys.exit("".join(said))
        return json.loads((repo.root / "out/forge.json").read_text())["spent"]["tests"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=5, help="of each reply, in seconds")
    parser.add_argument("--candidates", type=int, nargs="+", default=[1, 3, 8])
    args = parser.parse_args()
    print("| candidates | calls | the model's seconds | phase 1, seconds | against the first |")
    print("|---|---|---|---|---|")
    first = None
    for candidates in args.candidates:
        spent = phase_one(candidates, args.delay)
        first = first or spent["seconds"]
        row = (candidates, spent["calls"], f"{spent['calls'] * args.delay:g}", f"{spent['seconds']:.1f}")
        print("|", " | ".join(map(str, row)), f"| {spent['seconds'] / first:.2f} |", flush=True)


if __name__ == "__main__":
    main()
