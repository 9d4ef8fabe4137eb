"""What skillvigil adds to one trial of an agent CLI: workspace, sandbox, relay, checks and record.

    python benchmarks/cli_overhead.py [stand-in] [codex] [claude] [--trials N] [--rounds N]

A trial is three requests to a scripted model, and two commands. Ours is the time of a run of N + 1 cases
less that of a run of one, divided by N. Bare is the same CLI with the same arguments and settings, in a
fresh home folder, straight to the model. A real CLI's own time varies by more than we add, so the figure
to hold is that of `stand-in`, a shell script that makes the same requests and prints codex's events.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.clis import ModelForAnyAgent, use_cli
from support.model import bash, relay, steps
from support.repo import CLI, KEY, Repo

from skillvigil.agents import AGENT_TYPES, agent_spec
from skillvigil.agents.driver.cli_agent import CliConfig
from skillvigil.settings import Settings

TARGET_MS = 100
COMMANDS = ('cat "$SKILL_DIR/SKILL.md"', '"$SKILL_DIR/scripts/run.sh"')
REQUEST = json.dumps({"stream": True, "tools": [{"name": "Bash"}], "input": [], "instructions": "x" * 30_000})
STAND_IN = f"""#!/bin/bash
url=$(sed -n 's/^openai_base_url = "\\(.*\\)"/\\1/p' ~/.codex/config.toml)
signed="Authorization: Bearer $CODEX_API_KEY"
ask() {{ curl -fsS -o /dev/null -H "$signed" -d '{REQUEST}' "$url/responses" || exit; }}
item() {{ echo '{{"type": "item.completed", "item": {{"id": "1", '"$1"'}}}}'; }}
echo '{{"type": "thread.started", "thread_id": "1"}}'
ask; {COMMANDS[0]} >/dev/null; item '"type": "command_execution", "command": "cat", "exit_code": 0'
ask; said=$({COMMANDS[1]}); item '"type": "command_execution", "command": "run.sh", "exit_code": 0'
ask; item '"type": "agent_message", "text": "'"$said"'"'
echo '{{"type": "turn.completed"}}'
"""


def our_run(repo: Repo, agent: str, cases: int) -> float:
    flags = ["--agent", agent, "--cases-per-skill", str(cases), "--parallel", "1", "--sandbox", "bwrap"]
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        subprocess.run(
            [*CLI, "run", *flags, "--out", out], cwd=repo.root, env=repo.env, check=True, capture_output=True
        )
        return time.perf_counter() - began


def bare_trial(repo: Repo, agent: str) -> float:
    cli = AGENT_TYPES[agent](agent_spec(agent, Settings(), repo.env), None)
    with tempfile.TemporaryDirectory(dir=repo.base) as folder:
        home, skill = Path(folder), repo.root / "skills/zipcode"
        setup = CliConfig(cli.api.root(repo.env["OPENAI_BASE_URL"]), KEY, home, repo.root, home, "Be brief.")
        for name, text in cli.files(setup).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        shutil.copytree(skill, home / cli.skills_folder / skill.name)
        env = {"PATH": repo.env["PATH"], "HOME": folder, "SKILL_DIR": str(skill), **cli.variables(setup)}
        began = time.perf_counter()
        done = subprocess.run(
            [cli.package.find(env), *cli.arguments(setup, None)],
            input=b"Find it.",
            cwd=home,
            env=env,
            capture_output=True,
        )
        seconds = time.perf_counter() - began
    assert b"06236" in done.stdout, done.stderr
    return seconds


def measure(name: str, trials: int, rounds: int) -> float:
    model = ModelForAnyAgent()
    model.agent = steps(*map(bash, COMMANDS), relay)
    with tempfile.TemporaryDirectory() as base:
        repo = Repo(Path(base), model)
        checks = [{"type": "output", "contains": "06236"}]
        repo.skill(cases=[{"id": f"case-{number}", "checks": checks} for number in range(trials + 1)])
        if name == "stand-in":
            program = repo.write(repo.base / "bin/codex", STAND_IN, executable=True)
            repo.env["PATH"] = f"{program.parent}:{repo.env['PATH']}"
        agent = "codex" if name == "stand-in" else use_cli(repo, name)
        ours, bare = [], []
        for _ in range(rounds):
            ours.append((our_run(repo, agent, trials + 1) - our_run(repo, agent, 1)) / trials * 1000)
            bare.append(statistics.mean(bare_trial(repo, agent) for _ in range(trials)) * 1000)
    model.close()
    added = sorted(one - other for one, other in zip(ours, bare, strict=True))
    print(
        f"{name:9} bare {statistics.median(bare):6.0f} ms   ours {statistics.median(ours):6.0f} ms   "
        f"added {statistics.median(added):4.0f} ms ({added[0]:.0f} to {added[-1]:.0f} in {rounds} rounds)"
    )
    return statistics.median(added)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("agents", nargs="*", default=["stand-in"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    results = {name: measure(name, args.trials, args.rounds) for name in args.agents}
    sys.exit(f"over the target of {TARGET_MS} ms" if results.get("stand-in", 0) >= TARGET_MS else 0)
