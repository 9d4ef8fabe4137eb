"""Scores the issues of a simulation against the world's events. It reads no status or reason of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from simulate import Diary, SeenIssue
from world import BREAKS, HOST_BREAKS, SILENCES, Event, World

MAX_SILENT_RUNS = MAX_NOTIFICATIONS = 3

Finding = tuple[str, str, str, int]  # the count that it adds to, what happened, the skill and the day


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    values: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    findings: list[Finding] = field(default_factory=list)

    def add(self, other: "Score") -> None:
        self.counts.update(other.counts)
        for name, values in other.values.items():
            self.values[name] += values


def score(world: World, diary: Diary) -> Score:
    result = Score()
    result.findings += _false_issues(world, diary)
    result.findings += _false_closes(world, diary)
    result.findings += _detections(world, diary, result)
    result.findings += _silences(world, diary, result)
    result.findings += _notifications(world, diary, result)
    still_open = (issue for issue in diary.after[-1].values() if issue.is_open)
    result.findings += (("left open", i.title, min(i.skills, default=""), world.days - 1) for i in still_open)
    result.counts.update(finding[0] for finding in result.findings)
    result.counts["skill-runs"] = world.days * len(world.skills)
    for (day, skill), tokens in diary.tokens.items():
        result.counts["tokens"] += tokens
        # The first day has no probes yet, and the day after trouble has lost its probe. A blip is no trouble.
        if day and not any(world.event(skill, d) or _is_cut_off(world, skill, d) for d in (day - 1, day)):
            result.counts["healthy tokens"] += tokens
    return result


def _is_cut_off(world: World, skill: str, day: int) -> bool:
    outage = world.outages.get(day)
    return outage == "network" or (outage == "shared host" and world.roles.get(skill) == "host answers 500")


def _named(issues: dict[int, SeenIssue]) -> set[str]:
    return {skill for i in issues.values() if i.is_open and not i.is_outage for skill in i.skills}


def _has_outage(issues: dict[int, SeenIssue]) -> bool:
    return any(issue.is_open and issue.is_outage for issue in issues.values())


def _false_issues(world: World, diary: Diary) -> Iterator[Finding]:
    """Each skill that an issue begins to name while nothing is wrong with it, and each stale outage."""
    for day, (before, after) in enumerate(zip(diary.before, diary.after, strict=True)):
        for issue in (issue for issue in after.values() if issue.is_open):
            earlier = before.get(issue.number)
            known = earlier.skills if earlier and earlier.is_open else None
            if issue.is_outage:
                if world.is_full_run(day):
                    yield "false issues", issue.title, "", day
                continue
            for skill in sorted(issue.skills - (known or set())):
                if not world.event(skill, day):
                    yield "false issues", issue.title, skill, day


def _false_closes(world: World, diary: Diary) -> Iterator[Finding]:
    for day, (before, after) in enumerate(zip(diary.before, diary.after, strict=True)):
        for skill in sorted(_named(before) - _named(after)):
            if event := world.event(skill, day):
                yield "false closes", event.kind, skill, day


def _detections(world: World, diary: Diary, result: Score) -> Iterator[Finding]:
    """A break is detected when each of its skills is named in an open issue."""
    for event in (event for event in world.events if event.kind in (*BREAKS, *HOST_BREAKS)):
        result.counts["breaks"] += 1
        found = next((day for day in event.days if _named(diary.after[day]) >= {*event.skills}), None)
        if found is None:
            yield "missed", event.kind, event.skills[0], event.days.start
            continue
        runs = max(1, sum(map(world.is_full_run, range(event.days.start, found + 1))))
        at_host = event.kind in HOST_BREAKS
        result.values["runs until a host's issue" if at_host else "runs until the issue"].append(runs)
        if runs > (2 if at_host else 1):
            yield "late", event.kind, min({*event.skills} - _named(diary.after[found - 1])), found


def _silences(world: World, diary: Diary, result: Score) -> Iterator[Finding]:
    """A run is silent if the skill was in trouble or never reached its service, and no issue said so."""
    for skill in world.skills:
        streak = longest = 0
        for day, issues in enumerate(diary.after):
            event = world.event(skill, day)
            did_work = event and event.kind == "wrong 4 times in 5" and (day, skill) in diary.first_was_right
            was_dismissed = event and diary.dismissed.get(skill) in event.days
            is_told = skill in _named(issues) or (_has_outage(issues) and not world.is_full_run(day))
            needs_word = (event and not did_work) or not diary.requests[day, skill]
            streak = streak + 1 if needs_word and not (is_told or was_dismissed) else 0
            longest = max(longest, streak)
            if streak == MAX_SILENT_RUNS + 1:
                yield "long silences", event.kind if event else "not run", skill, day
        result.values["silent runs"].append(longest)


def _notifications(world: World, diary: Diary, result: Score) -> Iterator[Finding]:
    """Each opening, reopening, closing and comment is one, so a closing with a comment is two."""
    counts: Counter[Event] = Counter()
    for day, (before, after) in enumerate(zip(diary.before, diary.after, strict=True)):
        for issue in after.values():
            old = before.get(issue.number)
            was_open, comments = (old.is_open, old.comments) if old else (False, 0)
            sent = (issue.is_open != was_open) + issue.comments - comments
            result.counts["notifications"] += sent
            # A skill that joins a list notifies for itself, and not for those that were already there.
            joined = issue.skills - old.skills if old and old.is_open and issue.is_open else set()
            skills = () if issue.is_outage else joined or issue.skills
            begun = [event for event in world.events if event.days.start <= day]
            latest = (next((e for e in reversed(begun) if skill in e.skills), None) for skill in skills)
            counts.update(dict.fromkeys(filter(None, latest), sent))
    for event in world.events:
        if event.kind in (*BREAKS, *HOST_BREAKS, *SILENCES):
            result.values["notifications"].append(counts[event])
        if counts[event] > MAX_NOTIFICATIONS:
            yield "noisy breaks", f"{event.kind}: {counts[event]}", event.skills[0], event.days.stop
    result.values["flapping"].append(sum(counts[e] for e in world.events if e.kind == "flapping"))
