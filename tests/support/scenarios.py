"""Many small skills in one run, each with an agent and a judge of its own."""

import re
from dataclasses import dataclass, field

from support.model import bash, load, relay, steps, verdict

SAYS_42 = [{"type": "output", "contains": "42"}]


@dataclass
class Scenario:
    files: dict
    commands: list
    answer: object = relay
    body: str = "Run the script."
    case: dict = field(default_factory=lambda: {"checks": SAYS_42})
    judge: object = field(default_factory=verdict)
    loads: bool = True


def run_scenarios(repo, model, scenarios, *args, judge=None, **options):
    for name, scenario in scenarios.items():
        repo.skill(name, script=None, body=scenario.body, cases=[scenario.case])
        for path, content in scenario.files.items():
            repo.write(f"skills/{name}/{path}", content, executable=content[:2] == "#!")

    def agent(asked):
        scenario = scenarios[re.search(r"\[(.+)\]", asked.prompt)[1] if not asked.skill else asked.skill]
        commands = (bash(command.replace("@/", "$SKILL_DIR/")) for command in scenario.commands)
        return steps(*([load()] if scenario.loads else []), *commands, scenario.answer)(asked)

    model.agent = agent
    model.judge = judge or (
        lambda asked: scenarios[re.search(r"(?m)^name: (.+)", asked.text)[1]].judge(asked)
    )
    return repo.run("--confirm", 0, *args, **options)


def verdicts(run):
    return {name: (skill["status"], skill["blame"]) for name, skill in run.skills.items()}


def case_of(run, name):
    return run.skills[name]["cases"][0]


def ran(run, name):
    return [script["path"] for script in run.skills[name]["scripts"] if script["ran"]]
