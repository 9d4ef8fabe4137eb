"""The scripted agent and judge. Both know only what is in their requests."""

import re
from collections import Counter

from support.model import Http, bash, load, relay, steps, verdict
from world import JUDGE_ERROR_RATE, SLIP_RATE, World

DOWN = Http(503, headers={"Retry-After": "0.01"})
_PRICE = re.compile(r'(\w+-\d+)(?: costs |", "price": )(\d+)')


class Actors:
    def __init__(self, world: World) -> None:
        self._world = world
        self._trials: Counter[tuple[int, str]] = Counter()
        self.tokens: Counter[tuple[int, str]] = Counter()  # by day and skill

    def health(self, asked):
        return (
            DOWN if self._world.is_down("judge" if asked.body["model"] == "judge" else "provider") else "OK"
        )

    def agent(self, asked):
        today = self._count(asked, asked.skill)
        if "Which service" in asked.prompt:
            return steps(load(), bash("$SKILL_DIR/scripts/run.sh about"), relay)(asked)
        self._trials[today] += not asked.results
        draw = self._world.chance("slip", *today, self._trials[today]).random()
        # Half of its slips are a wrong argument, and half a wrong reading of the right output.
        city = "soul" if draw < SLIP_RATE / 2 else "seoul"

        def answer(asked):
            found = _PRICE.search(asked.results[-1])
            return f"{found[1]} is at {int(found[2]) + (draw < SLIP_RATE)}." if found else "I found no price."

        return steps(load(), bash(f"$SKILL_DIR/scripts/run.sh {city}"), answer)(asked)

    def judge(self, asked):
        """It blames every failure on the skill. Asking it again about a trial repeats a mistake."""
        prompt = asked.messages[1]["content"]
        today = self._count(asked, re.search(r"^name: (.+)", prompt, re.MULTILINE)[1])
        output, _, said = prompt.rpartition("TOOL OUTPUT")[2].partition(" AGENT SAID")
        output = output.partition("\n")[2].rpartition("\n")[0].strip()
        found = _PRICE.search(output)
        is_good = bool(found and f"{found[1]} is at {found[2]}." in said)
        is_mistaken = self._world.chance("judge", *today, self._trials[today]).random() < JUDGE_ERROR_RATE
        quote = output[:80] or None  # a real quote, so that no rule about evidence catches a wrong pass
        if is_good != is_mistaken:
            return verdict("pass", quote)(asked)
        is_down = re.search(r"error: 5\d\d|Failed to connect", output)
        symptom = "auth-failure" if "error: 401" in output else "network-error" if is_down else "wrong-output"
        return verdict("fail", quote, symptom)(asked)

    def _count(self, asked, skill: str) -> tuple[int, str]:
        self.tokens[self._world.day, skill] += len(str(asked.body)) // 4
        return self._world.day, skill
