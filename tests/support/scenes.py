"""Many small skills in one run, each with an agent and a judge of its own."""

import re
from dataclasses import dataclass, field

from support.model import bash, load, relay, steps, verdict

SAYS_42 = [{"type": "output", "contains": "42"}]


@dataclass
class Scene:
    files: dict
    commands: list
    answer: object = relay
    body: str = "Run the script."
    case: dict = field(default_factory=lambda: {"checks": SAYS_42})
    judge: object = field(default_factory=verdict)
    loads: bool = True


def play(repo, model, scenes, *args, judge=None, **options):
    for name, scene in scenes.items():
        repo.skill(name, script=None, body=scene.body, cases=[scene.case])
        for path, content in scene.files.items():
            repo.write(f"skills/{name}/{path}", content, executable=content[:2] == "#!")

    def agent(asked):
        scene = scenes[re.search(r"\[(.+)\]", asked.prompt)[1] if not asked.skill else asked.skill]
        commands = (bash(command.replace("@/", "$SKILL_DIR/")) for command in scene.commands)
        return steps(*([load()] if scene.loads else []), *commands, scene.answer)(asked)

    model.agent = agent
    model.judge = judge or (lambda asked: scenes[re.search(r"(?m)^name: (.+)", asked.text)[1]].judge(asked))
    return repo.run("--confirm", 0, *args, **options)


def verdicts(run):
    return {name: (skill["status"], skill["blame"]) for name, skill in run.skills.items()}


def case_of(run, name):
    return run.skills[name]["cases"][0]


def ran(run, name):
    return [script["path"] for script in run.skills[name]["scripts"] if script["ran"]]
