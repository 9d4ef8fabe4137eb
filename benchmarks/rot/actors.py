"""The scripted agent and judge. Both know only what is in their requests."""

import re
from collections import Counter

from support.model import Http, bash, load, steps, verdict
from world import SLIP_RATE, World

DOWN = Http(503, headers={"Retry-After": "0.01"})
_PRICE = re.compile(r'(?:costs |"price": )(\d+)')


class Actors:
    def __init__(self, world: World) -> None:
        self._world = world
        self._trials: Counter[tuple[int, str]] = Counter()
        self.tokens: dict[tuple[int, str, int], int] = Counter()  # by day, skill and trial

    def health(self, asked):
        return DOWN if self._world.outages.get(self._world.day) == self._party(asked) else "OK"

    def agent(self, asked):
        key = (self._world.day, asked.skill)
        self._trials[key] += not asked.results
        self._count(asked, asked.skill)
        draw = self._world.chance("slip", *key, self._trials[key]).random()
        # Half of its slips are a wrong argument, and half a wrong reading of the right output.
        city = "soul" if draw < SLIP_RATE / 2 else "seoul"

        def answer(asked):
            price = _PRICE.search(asked.results[-1])
            return (
                f"The first price is {int(price[1]) + (draw < SLIP_RATE)}." if price else "I found no price."
            )

        return steps(load(), bash(f"$SKILL_DIR/scripts/run.sh {city}"), answer)(asked)

    def judge(self, asked):
        dossier = asked.messages[1]["content"]
        self._count(asked, re.search(r"^name: (.+)", dossier, re.MULTILINE)[1])
        output = dossier.rpartition("TOOL OUTPUT")[2]
        price = _PRICE.search(output)
        if price and f"The first price is {price[1]}." in output:
            return verdict("pass")(asked)
        return verdict("fail", symptom="network-error" if "error: 503" in output else "wrong-output")(asked)

    def _party(self, asked) -> str:
        return "judge" if asked.body["model"] == "judge" else "provider"

    def _count(self, asked, skill: str) -> None:
        day = self._world.day
        self.tokens[day, skill, self._trials[day, skill]] += len(str(asked.body)) // 4
