"""Takes one world through daily runs of `run` and `publish`, and notes what a maintainer would see."""

import ctypes
import json
import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from actors import Actors
from repository import write_repository
from services import Services
from support.github_stub import REPO, GitHubStub
from support.model import ScriptedModel
from support.repo import Repo
from world import World

# Time is compressed. The default wait of 30 s becomes this, and a 20-second 503 shrinks with it.
RECHECK_SEC = 1.5
BLIP_SEC = RECHECK_SEC * 20 / 30
_DROP_CAPABILITY, _IGNORE_PERMISSIONS = 24, (1, 2)


@dataclass(frozen=True)
class SeenIssue:
    number: int
    title: str
    is_open: bool
    is_outage: bool
    skills: frozenset[str]  # those that its title or text names
    comments: int


@dataclass
class Diary:
    before: list[dict[int, SeenIssue]] = field(default_factory=list)  # each day's issues, before `publish`
    after: list[dict[int, SeenIssue]] = field(default_factory=list)
    dismissed: dict[str, int] = field(default_factory=dict)  # the day on which a skill's issue was
    tokens: Counter[tuple[int, str]] = field(default_factory=Counter)
    requests: Counter[tuple[int, str]] = field(default_factory=Counter)
    first_was_right: set[tuple[int, str]] = field(default_factory=set)
    statuses: dict[tuple[int, str], str] = field(default_factory=dict)  # only to explain a miss


def simulate(world: World, probe: str, sandbox: str) -> Diary:
    _obey_permissions()
    model, hub, actors, services = ScriptedModel(), GitHubStub(), Actors(world), Services(world, BLIP_SEC)
    model.health, model.agent, model.judge = actors.health, actors.agent, actors.judge
    diary = Diary(tokens=actors.tokens, requests=services.requests, first_was_right=services.first_was_right)
    with tempfile.TemporaryDirectory() as scratch:
        repo, state, out = Repo(Path(scratch), model), Path(scratch, "state"), Path(scratch, "out")
        repo.env["SKILLVIGIL_RECHECK_AFTER"] = str(RECHECK_SEC)
        repo.commit()
        for day in range(world.days):
            world.day = day
            secrets = write_repository(repo, world, services)
            with services.serving():
                flags = ("--state", state, "--probe", probe, "--sandbox", sandbox, "--out", out)
                run = repo.cli("run", *flags, env=secrets, timeout=900)
            assert run.code in (0, 1, 3), run.stderr
            diary.before.append(_read_issues(hub))
            published = repo.cli("publish", out, "--repo", REPO, "--create-issues", env=hub.env)
            assert published.code == 0, published.stderr
            diary.after.append(_read_issues(hub))
            _dismiss(world, hub, diary)
            for skill in json.loads((out / "results.json").read_text())["skills"]:
                trials = "".join(trial["status"][0] for trial in skill["cases"][0]["trials"])
                diary.statuses[world.day, skill["name"]] = f"{skill['status']}({trials})"
            _let_a_day_pass(state)
            model.requests.clear()
    model.close()
    hub.close()
    return diary


def _obey_permissions() -> None:
    """Root could read the unreadable folder. The programs that this process starts lose that power."""
    for capability in _IGNORE_PERMISSIONS if os.geteuid() == 0 else ():
        ctypes.CDLL(None).prctl(_DROP_CAPABILITY, *map(ctypes.c_ulong, (capability, 0, 0, 0)))


def _read_issues(hub: GitHubStub) -> dict[int, SeenIssue]:
    seen = {}
    for issue in hub.issues:
        text = re.sub(r"(?s)<!--.*?-->", "", f"{issue['title']} {issue['body']}").replace("\\", "")
        is_outage = any(label["name"] == "severity:outage" for label in issue["labels"])
        skills, comments = frozenset(re.findall(r"prices-\d{3}", text)), len(hub.comments(issue["number"]))
        number, is_open = issue["number"], issue["state"] == "open"
        seen[number] = SeenIssue(number, issue["title"], is_open, is_outage, skills, comments)
    return seen


def _dismiss(world: World, hub: GitHubStub, diary: Diary) -> None:
    """The maintainer closes the issue of one skill's first break as not planned."""
    event = next(event for event in world.events if event.kind == "dismissed")
    for issue in diary.after[-1].values() if world.day in event.days else ():
        if issue.is_open and issue.skills == set(event.skills):
            hub.close_issue(hub.issues[issue.number - 1], "not_planned")
            diary.dismissed[event.skills[0]] = world.day


def _let_a_day_pass(state: Path) -> None:
    """Makes each probe a day older."""
    for file in state.glob("*.json"):
        data = json.loads(file.read_text())
        for memory in (m for cases in data["skills"].values() for c in cases.values() for m in c.values()):
            if memory.get("probe"):
                memory["probe"]["passed_at"] -= 86_400
        file.write_text(json.dumps(data))
