"""Tests five skills of NomaDamas/k-skill that have side effects against mocks: unchanged, then with a fault.

The agent is scripted. Exits 1 on a wrong verdict.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.clis import ModelForAnyAgent, use_cli
from support.model import bash, load, relay, steps
from support.repo import Repo

SKILLS = yaml.safe_load(Path(__file__).with_name("skills.yml").read_text())


def agent(asked):
    name, entry = next(pair for pair in SKILLS.items() if pair[1]["case"]["prompt"] in asked.text)
    return steps(load(name), bash(f"python3 $SKILL_DIR/scripts/{entry['command']}"), relay)(asked)


def seed_fault(script: Path, old: str, new: str) -> None:
    text = script.read_text()
    if old not in text:
        sys.exit(f"{script.name} has changed, and no longer holds {old}")
    script.write_text(text.replace(old, new, 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of NomaDamas/k-skill")
    parser.add_argument("--agent", default="builtin")
    args = parser.parse_args()
    model = ModelForAnyAgent()
    model.agent = agent
    with tempfile.TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch), model)
        flags = ("--agent", use_cli(repo, args.agent), "--sandbox", "bwrap")
        for name in SKILLS:
            shutil.copytree(args.clone / name, repo.root / name)
        variables = {name: {"env": {"set": entry.get("env", {})}} for name, entry in SKILLS.items()}
        repo.settings(defaults={"network": "none"}, skills=variables)
        skips = {name: skill["skip"] or "" for name, skill in repo.plan().items()}
        for name, entry in SKILLS.items():
            repo.write(f"{name}/evals/cases.yml", {"cases": [entry["case"]]})
        healthy = repo.run(*flags, timeout=900).skills
        for name, entry in SKILLS.items():
            seed_fault(repo.root / name / "scripts" / entry["command"].split()[0], *entry["fault"])
        faulty = repo.run(*flags, timeout=900).skills
    model.close()
    print("| skill | without mocks | unchanged | with the fault |\n|---|---|---|---|")
    for name in SKILLS:
        verdicts = (f"{run[name]['status']}: {run[name]['reason']}" for run in (healthy, faulty))
        print(f"| {name} | {skips[name].partition(';')[0]} | {' | '.join(verdicts)} |")
    found = {
        (
            "side effects" in skips[name],
            healthy[name]["status"],
            faulty[name]["status"],
            faulty[name]["blame"],
        )
        for name in SKILLS
    }
    return 0 if found == {(True, "pass", "fail", "skill")} else 1


if __name__ == "__main__":
    sys.exit(main())
