"""Twenty skills, the service that they call, and sixty days of things going wrong."""

import json
import random
from dataclasses import dataclass, field

DAYS = 60
SUBJECTS = (
    *("flights", "trains", "buses", "ferries", "hotels", "books", "films", "concerts", "recipes", "patents"),
    *("stocks", "funds", "parcels", "schools", "clinics", "parks", "museums", "rivers", "tides", "jobs"),
)
BREAKS = ("endpoint gone", "field renamed", "empty result", "script bug")
SLIP_RATE = 0.1  # of the agent's trials
BLIP_RATE = 0.02  # of a skill's days: its endpoint answers the next one or two requests with 503

# Scripts differ in what they print, and in whether a missing field makes them crash.
_PRINTERS = (
    'for row in rows: print(row["name"], "costs", row["price"])',
    'for row in rows: print(row.get("name"), "costs", row.get("price"))',
    'print(json.dumps([{"name": row["name"], "price": row["price"]} for row in rows]))',
    'print(json.dumps({"found": [{"name": row.get("name"), "price": row.get("price")} for row in rows]}))',
)


@dataclass(frozen=True)
class Break:
    skill: str
    kind: str
    days: range


@dataclass
class World:
    seed: int
    day: int = 0
    breaks: list[Break] = field(default_factory=list)
    outages: dict[int, str] = field(default_factory=dict)  # by day: provider, judge or service
    _blips: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        chance = self.chance("calendar")
        for number, skill in enumerate(chance.sample(SUBJECTS, 12)):
            first = chance.randrange(2, DAYS - 10)
            self.breaks.append(Break(skill, BREAKS[number % 4], range(first, first + chance.randint(4, 9))))
        self.outages = dict(
            zip(chance.sample(range(1, DAYS), 6), ("provider", "judge", "service") * 2, strict=True)
        )

    def chance(self, *about: object) -> random.Random:
        """The same draw for the same thing, in whichever order things are asked."""
        return random.Random(repr((self.seed, *about)))

    def begin(self, day: int) -> None:
        self.day = day
        draws = {skill: self.chance("blip", day, skill) for skill in SUBJECTS}
        self._blips = {
            skill: draw.randint(1, 2) for skill, draw in draws.items() if draw.random() < BLIP_RATE
        }

    def broken(self, skill: str) -> str | None:
        return next((b.kind for b in self.breaks if b.skill == skill and self.day in b.days), None)

    def script(self, skill: str, url: str) -> str:
        rows = 'json.load(sys.stdin)["rows"]'
        if self.broken(skill) == "script bug":
            rows = 'json.loads(sys.stdin)["rows"]'
        program = f"import json, sys\nrows = {rows}\n{_PRINTERS[SUBJECTS.index(skill) % 4]}"
        return (
            f'reply=$(curl -sSf "{url}/{skill}?city=$1") || exit\npython3 -I -S -c \'{program}\' <<<"$reply"'
        )

    def serve(self, path: str) -> tuple[int, str]:
        skill, _, query = path.rpartition("/")[2].partition("?")
        if self.outages.get(self.day) == "service":
            return 503, ""
        if skill == "health":
            return 200, "{}"
        if self._blips.get(skill):
            self._blips[skill] -= 1
            return 503, ""
        if self.broken(skill) == "endpoint gone":
            return 404, ""
        if query != "city=seoul":
            return 400, ""
        today = self.chance("data", self.day, skill)
        price = "cost" if self.broken(skill) == "field renamed" else "price"
        number = 0 if self.broken(skill) == "empty result" else today.randint(1, 4)
        rows = [
            {"name": f"{skill}-{today.randrange(999)}", price: today.randrange(5, 500)} for _ in range(number)
        ]
        return 200, json.dumps({"rows": rows})
