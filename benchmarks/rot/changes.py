"""Records the rot benchmark's skills, breaks them, and checks that each issue says what changed.

The agent and the judge are scripted, with the benchmark's usual mistakes. Exits 1 on a missed target.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from actors import Actors
from repository import write_repository
from services import Services
from simulate import BLIP_SEC, RECHECK_SEC
from support.github_stub import REPO, GitHubStub
from support.model import ScriptedModel
from support.repo import Repo
from world import MIN_DAYS, MIN_SKILLS, Event, World

# For each kind of break: what has changed, and what the issue must name.
TRUTH = {
    "endpoint gone": ("service", "the status is 404, and was 200"),
    "key demanded": ("service", "the status is 401, and was 200"),
    "host answers 500": ("service", "the status is 500, and was 200"),
    "host dead": ("service", "it gives no answer"),
    "field renamed": ("service", "the field `rows[].price` is gone; the field `rows[].cost` is new"),
    "empty result": ("service", "the field `rows` is an empty list"),
    "error reply": ("service", '`status` has "error", and had "ok"'),
    "script bug": ("skill", "The skill changed."),
    "helper bug": ("skill", "The skill changed."),
}
COLUMNS = ("breaks", "named in the issue", "failures", "told rightly", "told wrongly", "not told")


def select(skills: tuple[str, ...] | list[str]) -> list[str]:
    return [f"--skill={skill}" for skill in skills]


def measure(seed: int, counts: dict[str, Counter[str]]) -> None:
    world = World(seed, MIN_SKILLS, MIN_DAYS)
    world.outages = {}
    model, actors, services = ScriptedModel(), Actors(world), Services(world, BLIP_SEC)
    model.health, model.agent, model.judge = actors.health, actors.agent, actors.judge
    events = [event for event in world.events if event.kind in TRUTH]
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch), model)
        repo.env["SKILLVIGIL_RECHECK_AFTER"] = str(RECHECK_SEC)
        repo.commit()
        write_repository(repo, world, services)
        flags = ("--http", "record", "--state", repo.base / "state")
        with services.serving():
            repo.run(*flags, *select([skill for event in events for skill in event.skills]), timeout=900)
        for event in events:
            counts[event.kind] += follow_break(repo, world, services, event)
    model.close()


def follow_break(repo: Repo, world: World, services: Services, event: Event) -> Counter[str]:
    """Runs the broken skills on each day of the break, until there is an issue."""
    (source, words), hub = TRUTH[event.kind], GitHubStub()
    counts = Counter({"breaks": 1})
    for world.day in event.days:
        write_repository(repo, world, services)
        with services.serving():
            run = repo.run("--state", repo.base / "state", *select(event.skills), timeout=900)
        assert repo.cli("publish", run.out, "--repo", REPO, "--create-issues", env=hub.env).code == 0
        for case in (case for case in run.cases if case["status"] == "fail"):
            told = case["change"] and case["change"]["source"]
            counts.update(
                ["failures", "told rightly" if told == source else "told wrongly" if told else "not told"]
            )
            if told != source:
                print(f"seed {world.seed}, {event.kind}: {case['change'] or case['notes']}", file=sys.stderr)
        if hub.issues:
            break
    hub.close()
    counts["named in the issue"] = any(words in issue["body"] for issue in hub.issues)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in TRUTH}
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        measure(seed, counts)
    total = counts["all"] = sum(counts.values(), Counter())
    print(f"| | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for kind, row in counts.items():
        print(f"| {kind} | {' | '.join(str(int(row[name])) for name in COLUMNS)} |")
    return 0 if total["named in the issue"] == total["breaks"] > 0 and not total["told wrongly"] else 1


if __name__ == "__main__":
    sys.exit(main())
