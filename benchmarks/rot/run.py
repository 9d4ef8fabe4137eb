"""The rot benchmark: sixty daily runs through `run` and `publish`, scored against what really happened.

The agent and the judge are scripted, so it measures the pipeline and not a model. Exits 1 on a missed target.
Usage: python benchmarks/rot/run.py [--seeds 5] [--days 60]
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from actors import Actors
from support.github_stub import REPO, GitHubStub
from support.model import Http, ScriptedModel
from support.repo import Repo
from world import DAYS, SUBJECTS, World

CASE = {
    "id": "seoul",
    "prompt": "What is the first price in Seoul?",
    "expect": "Gives the price that was found.",
}
COLUMNS = (
    "skill-runs",
    "false issues",
    "of them in an outage",
    "breaks",
    "missed",
    "late",
    "runs until detection",
    "tokens",
)


@dataclass
class Diary:
    """What one bot did, day by day."""

    open_issues: list[set[str]] = field(default_factory=list)
    tokens: Counter[tuple[int, str]] = field(default_factory=Counter)


def simulate(seed: int, days: int, probe: str) -> tuple[Diary, Diary]:
    """Ours, and the old bot's rule on the same trials: the first one alone, and any failure is an issue."""
    world, model, hub = World(seed), ScriptedModel(), GitHubStub()
    actors, ours, old = Actors(world), Diary(), Diary()
    model.health, model.agent, model.judge = actors.health, actors.agent, actors.judge
    model.page = lambda path: Http(*world.serve(path))
    with tempfile.TemporaryDirectory() as scratch:
        repo, state, out = Repo(Path(scratch), model), Path(scratch, "state"), Path(scratch, "out")
        repo.settings(judge_model="judge", defaults={"services": [f"{model.url}/health"]})
        for day in range(days):
            world.begin(day)
            for skill in SUBJECTS:
                repo.skill(skill, world.script(skill, model.url), [CASE], body="Run `scripts/run.sh CITY`.")
            assert repo.cli("run", "--state", state, "--probe", probe, "--out", out).code in (0, 1, 3)
            assert repo.cli("publish", out, "--repo", REPO, "--create-issues", env=hub.env).code == 0
            labels = (label["name"] for issue in hub.open for label in issue["labels"])
            ours.open_issues.append({name.removeprefix("skill:") for name in labels} & set(SUBJECTS))
            skills = json.loads((out / "results.json").read_text())["skills"]
            firsts = {skill["name"]: (skill["cases"][0]["trials"] or skill["cases"])[0] for skill in skills}
            old.open_issues.append({name for name, first in firsts.items() if first["status"] != "pass"})
            let_a_day_pass(state)
            model.requests.clear()
    model.close()
    hub.close()
    for (day, skill, trial), tokens in actors.tokens.items():
        ours.tokens[day, skill] += tokens
        old.tokens[day, skill] += tokens * (trial == 1)
    return ours, old


def let_a_day_pass(state: Path) -> None:
    """The age of a probe is the one thing that the product reads off the clock."""
    for file in state.glob("*.json"):
        data = json.loads(file.read_text())
        for memory in (m for cases in data["skills"].values() for c in cases.values() for m in c.values()):
            if memory["probe"]:
                memory["probe"]["passed_at"] -= 86_400
        file.write_text(json.dumps(data))


def score(seed: int, diary: Diary) -> Counter[str]:
    world, days, tally = World(seed), len(diary.open_issues), Counter[str]()
    for day, issues in enumerate(diary.open_issues):
        world.begin(day)
        opened = issues - (diary.open_issues[day - 1] if day else set())
        tally["skill-runs"] += len(SUBJECTS)
        tally["false issues"] += sum(not world.broken(skill) for skill in opened)
        tally["of them in an outage"] += sum(not world.broken(s) for s in opened if day in world.outages)
        # The first day has no probes yet, and the day after a break has lost its probe.
        lately_broken = {b.skill for b in world.breaks if day in b.days or day - 1 in b.days}
        tally["tokens"] += sum(diary.tokens[day, skill] for skill in SUBJECTS)
        tally["healthy tokens"] += sum(
            diary.tokens[day, s] for s in SUBJECTS if day and s not in lately_broken
        )
    for event in (event for event in world.breaks if event.days.stop <= days):
        found = next((day for day in event.days if event.skill in diary.open_issues[day]), None)
        tally["breaks"] += 1
        tally["missed"] += found is None
        if found is not None:
            tally["runs until detection"] += found - event.days.start + 1
            # On a day of an outage there is no full run.
            tally["late"] += any(day not in world.outages for day in range(event.days.start, found))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--days", type=int, default=DAYS)
    args = parser.parse_args()
    totals = {name: Counter[str]() for name in ("--probe off", "--probe first", "the old bot's rule")}
    for seed in range(args.seeds):
        (off, old), (first, _) = simulate(seed, args.days, "off"), simulate(seed, args.days, "first")
        for name, diary in zip(totals, (off, first, old), strict=True):
            totals[name].update(tally := score(seed, diary))
            print(f"seed {seed}, {name}: {dict(tally)}", file=sys.stderr, flush=True)
    print(f"| | {' | '.join(COLUMNS)} |")
    print("|---" * 9 + "|")
    for name, t in totals.items():
        delay = t["runs until detection"] / max(1, t["breaks"] - t["missed"])
        counts = " | ".join(f"{t[key]:,}" for key in COLUMNS[:6])
        print(f"| {name} | {counts} | {delay:.2f} | {t['tokens']:,} |")
    ratio = totals["--probe first"]["healthy tokens"] / totals["--probe off"]["healthy tokens"]
    print(f"\nOn healthy skills with probes, --probe first spends {ratio:.1%} of the tokens of --probe off.")
    ours = (totals["--probe off"], totals["--probe first"])
    sound = all(t["missed"] + t["late"] == 0 and t["false issues"] < t["skill-runs"] / 1000 for t in ours)
    return 0 if sound and ratio <= 0.1 else 1


if __name__ == "__main__":
    sys.exit(main())
