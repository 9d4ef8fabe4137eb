"""The skills, and the calendar of what goes wrong with them, which is the truth for the score."""

import random
from dataclasses import dataclass

MIN_SKILLS, MIN_DAYS = 28, 24
SLIP_RATE = 0.1  # of the agent's trials
JUDGE_ERROR_RATE = 0.1  # of the trials that the judge sees
BLIP_RATE = 0.02  # of a skill's days, on which its endpoint begins with a 20-second 503
SHARED_HOST = "shared"

# Each of these should have an issue after the first full run.
BREAKS = (
    *("endpoint gone", "field renamed", "empty result", "script bug", "helper bug"),
    *("key demanded", "error reply", "dismissed", "unreadable", "case renamed"),
)
HOST_BREAKS = ("host answers 500", "host dead")  # after the second
SILENCES = ("required key lost", "optional key lost", "wrong 4 times in 5")  # within three silent runs
OUTAGES = ("provider", "judge", "network")  # each lasts one run, in which no full test is possible
_SKILLS_PER_EVENT = {"helper bug": 5, "host answers 500": 5}
_QUIET_DAYS = 6  # at the end, in which the issues can close


@dataclass(frozen=True)
class Event:
    kind: str
    skills: tuple[str, ...]
    days: range


class World:
    def __init__(self, seed: int, skills: int, days: int) -> None:
        self.seed, self.days, self.day = seed, days, 0
        self.skills = [f"prices-{number:03}" for number in range(skills)]
        self.roles: dict[str, str] = {}  # the kind of event that a skill is built for
        self.events: list[Event] = []
        chance = self.chance("calendar")
        free = chance.sample(self.skills, skills)
        for kind in (*BREAKS, *HOST_BREAKS, *SILENCES, "flapping", *BREAKS[:4]):
            chosen = tuple(free.pop() for _ in range(_SKILLS_PER_EVENT.get(kind, 1)))
            self.roles |= dict.fromkeys(chosen, kind)
            self.events += (Event(kind, chosen, spell) for spell in self._spells(kind, chance))
        kinds = (*OUTAGES, "shared host", "shared host")
        self.outages = dict(zip(chance.sample(range(2, days - 2, 3), len(kinds)), kinds, strict=True))

    def _spells(self, kind: str, chance: random.Random) -> list[range]:
        lengths = {"dismissed": (4, 3, 4), "flapping": (1,) * 11}.get(kind, (chance.randint(4, 9),))
        day, spells = chance.randint(2, self.days - _QUIET_DAYS - sum(lengths)), []
        for length in lengths:  # broken and healthy by turns
            spells.append(range(day, day + length))
            day += length
        return spells[::2]

    def chance(self, *about: object) -> random.Random:
        """The same draw for the same thing, in whichever order things are asked."""
        return random.Random(repr((self.seed, *about)))

    def event(self, skill: str, day: int | None = None) -> Event | None:
        day = self.day if day is None else day
        return next((event for event in self.events if skill in event.skills and day in event.days), None)

    def trouble(self, skill: str) -> str | None:
        return event.kind if (event := self.event(skill)) else None

    def is_full_run(self, day: int) -> bool:
        return self.outages.get(day) not in OUTAGES

    def is_down(self, party: str) -> bool:
        return self.outages.get(self.day) in (party, "network")

    def host_of(self, skill: str) -> str:
        """Five skills share one host, and one has its own. The others are spread over three."""
        own = {"host answers 500": SHARED_HOST, "host dead": skill}
        return own.get(self.roles.get(skill, ""), f"host-{self.skills.index(skill) % 3}")
