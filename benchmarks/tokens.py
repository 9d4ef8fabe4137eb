"""What a trial that is told its skill sends among 120 skills, against what it sends alone.

    python benchmarks/tokens.py FOLDER [--agent claude] [--worst 3]

FOLDER is a collection of skills, of which only the first 120 SKILL.md files are used. The scripted agent
loads the skill, runs `echo` and answers. Nothing of the skills' own is run.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.clis import ModelForAnyAgent, use_cli
from support.model import bash, load, relay, steps
from support.repo import Repo

import skillvigil
from skillvigil.planning.from_flags import plan_from
from skillvigil.planning.project import open_project
from skillvigil.planning.skill_catalog import SkillCatalog

SKILLS = 120
TARGET = 1.25
CASE = {"prompt": "Do what the skill is for.", "checks": [{"type": "output", "contains": "done"}]}


def make_repo(base, model, files):
    base.mkdir()
    repo = Repo(base, model)
    for file in files:
        repo.write(f"skills/{file.parent.name}/SKILL.md", file.read_bytes())
        repo.write(f"skills/{file.parent.name}/evals/cases.yml", {"cases": [CASE]})
    repo.settings(defaults={"network": "none", "login": False, "side_effects": False})
    project = open_project(repo.root)
    for program in {name for skill in project.skills for name in project.requirements_of(skill).programs}:
        repo.write(f"../bin/{program}", "#!/bin/sh\n", executable=True)  # or the skill would be skipped
    repo.env["PATH"] += f":{base / 'bin'}"
    return repo


def sent(repo, model, name, agent):
    """The bytes of each request of one trial. Empty if the skill is skipped."""
    model.requests.clear()
    use_cli(repo, agent)
    os.environ.update(repo.env)
    out = repo.base / "run"
    skillvigil.run_skills(repo.root, skill=f"skills/{name}", agent=agent, confirm=0, out=out)
    return [len(json.dumps(asked.body, ensure_ascii=False).encode()) for asked in model.asked("agent")]


def by_others_named(repo):
    """The skills' folders, first those that name others with the longest descriptions."""
    os.environ.update(repo.env)
    plan = plan_from(repo.root, {})
    catalog = SkillCatalog(plan, for_local_model=False)
    tasks = {t.skill.folder.name: catalog.task(t.skill, t.cases[0]) for t in plan.targets if t.runnable}
    return sorted(tasks, key=lambda name: -sum(len(s.description.encode()) for s in tasks[name].listed))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agent", default="builtin")
    parser.add_argument("--worst", type=int, help="measure only this many, of those that name the most")
    flags = parser.parse_args()
    found = {file.parent.name: file for file in sorted(flags.folder.resolve().rglob("SKILL.md"))}
    files = dict(list(found.items())[:SKILLS])
    model = ModelForAnyAgent()
    model.agent = steps(load(), bash("echo done"), relay)
    ratios, firsts = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        whole = make_repo(Path(scratch, "all"), model, files.values())
        for number, name in enumerate(by_others_named(whole)[: flags.worst]):
            alone = make_repo(Path(scratch, f"{number:03}"), model, [files[name]])
            requests = sent(alone, model, name, flags.agent)
            ratios[name] = sum(sent(whole, model, name, flags.agent)) / sum(requests)
            firsts.append(requests[0])
    model.close()
    worst = max(ratios, key=ratios.get)
    median = statistics.median(ratios.values())
    print(f"{flags.agent}, {len(ratios)} of {len(files)} skills: median {median:.2f}")
    print(f"worst {ratios[worst]:.2f} ({worst}); over {TARGET}: {sum(r > TARGET for r in ratios.values())}")
    print(f"the smallest first request, alone: {min(firsts):,} bytes")
    return ratios[worst] > TARGET


if __name__ == "__main__":
    sys.exit(main())
