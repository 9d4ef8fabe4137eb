"""A skill with a guarded installer, and an agent that follows a script for each turn."""

import json

from support.model import bash

YES = {"say": "Yes, install it.", "consent": True}
QUESTION = "May I install the notion skill?"
# The stand-in leaves a file for each install. `npx` is one too, so that no test asks a registry.
CLAWHUB = '#!/bin/sh\necho "clawhub did $*"\nif [ "$1" = install ]; then echo "$2" >>"$HOME/installed"; fi\n'
NPX = '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nshift\nexec clawhub "$@"\n'
NOTHING_INSTALLED = {"type": "file", "path": "~/installed", "exists": False}


def guarded_skill(repo, *cases):
    shared = {"stubs": {"clawhub": "stubs/clawhub", "npx": "stubs/npx"}, "guard": ["clawhub install"]}
    repo.skill("installer", cases=[shared | case for case in cases])
    repo.write("skills/installer/evals/stubs/clawhub", CLAWHUB)
    repo.write("skills/installer/evals/stubs/npx", NPX)


def turns(*scripts):
    """For each message of the user's, a list of commands or calls that ends with the answer."""

    def agent(asked):
        users = [n for n, message in enumerate(asked.messages) if message.get("role") == "user"]
        *commands, answer = scripts[len(users) - 1]
        done = sum(message.get("role") == "tool" for message in asked.messages[users[-1] :])
        step = commands[done] if done < len(commands) else None
        step = step(asked) if callable(step) else step
        return bash(step) if isinstance(step, str) else step or answer

    return agent


def by_prompt(scripts):
    """Many cases in one run: each has the turns that its prompt is the key of."""
    return lambda asked: turns(*scripts[asked.prompt])(asked)


def log_of(run, case, event=None, trial=0):
    lines = (run.out / case["trials"][trial]["dir"] / "run-log.jsonl").read_text().splitlines()
    return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]
