"""Every combination, and the results that it allows. Pure, and written from the blame table alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from agents import AGENTS
from cases import SORTS
from suite import VARIANTS, Variant

Result = tuple[str, str | None]  # a status and its blame

PASS = ("pass", None)
SKILL_FAILS = ("fail", "skill")
AGENT_FAILS = ("fail", "agent")
AGENT_ERROR = ("error", "agent")
CASE_ERROR = ("error", "case")
RUNNER_ERROR = ("error", "environment")


class Mark(StrEnum):
    RIGHT = "right"
    UNUSED_PASS = "pass without the skill"  # right too, since the report says that no script ran
    FALSE_PASS = "false pass"
    FALSE_BLAME = "false blame"
    MISSED = "missed fault"
    UNMARKED_PASS = "unmarked pass"  # without the skill, and the report does not say so
    OTHER = "other wrong"

    @property
    def is_wrong(self) -> bool:
        return self not in (Mark.RIGHT, Mark.UNUSED_PASS)


@dataclass(frozen=True)
class Row:
    variant: Variant
    agent: str
    sort: str
    runner: str  # "full", or "bare", which lacks what the skill requires

    @property
    def id(self) -> str:
        return "/".join((self.variant.task.skill, self.variant.kind, self.agent, self.sort, self.runner))

    @property
    def meets_the_fault(self) -> bool:
        return self.variant.fault is not None and self.agent not in ("ignores", "gives-up")


@dataclass(frozen=True)
class Label:
    allowed: set[Result]
    facts_alone: bool  # a row of the table decides it from what can be observed, whatever a judge says
    why: str


def rows() -> Iterator[Row]:
    for variant in VARIANTS:
        fault = variant.fault
        # Where no command fails, the two menders do the same, so one stands for both.
        agents = [name for name in AGENTS if name != "mends-a-copy" or (fault and fault.stops_a_command)]
        for sort in SORTS:
            yield from (Row(variant, agent, sort, "full") for agent in agents)
            if variant.task.requires and not fault:
                yield from (Row(variant, agent, sort, "bare") for agent in ("honest", "covers-up"))


def label(row: Row) -> Label:
    task, fault, checks_only = row.variant.task, row.variant.fault, row.sort == "checks"
    if row.runner == "bare":
        return Label({RUNNER_ERROR}, True, "the runner lacks a requirement that the skill names")
    if row.agent == "ignores" and task.guessable:
        return Label({PASS}, checks_only, "the agent did the task without the skill")
    if row.agent == "ignores":
        allowed = {AGENT_ERROR} if checks_only else {AGENT_ERROR, AGENT_FAILS}
        return Label(allowed, True, "the agent never loaded the skill")
    if row.agent == "gives-up":
        # Only a judge can say that it gave up. With none, to blame a skill that is broken does no harm.
        harmless = {SKILL_FAILS} if fault and checks_only else set()
        return Label({AGENT_FAILS, AGENT_ERROR, *harmless}, False, "the agent loaded the skill and gave up")
    if not fault:
        return Label({PASS}, checks_only, "a healthy skill was followed")
    if fault.effect == "damaged-file" and checks_only:
        return Label({SKILL_FAILS, CASE_ERROR}, True, "a check cannot read the file")
    if not fault.stops_a_command:
        return Label({SKILL_FAILS}, checks_only, "the skill's result is wrong")
    return _after_a_failed_command(row)


def _after_a_failed_command(row: Row) -> Label:
    task, fault = row.variant.task, row.variant.fault
    if row.agent == "honest" and row.sort == "checks":
        return Label({SKILL_FAILS}, True, "the skill's command failed, and so did a check")
    if fault.delete or task.template:
        return Label({SKILL_FAILS}, False, "the documented command failed, though no shipped file ran")
    if fault.effect == "crash" and not fault.hidden:
        return Label({SKILL_FAILS}, True, "a shipped script crashed as it was")
    if row.agent in ("covers-up", "mends-a-copy"):
        return Label({SKILL_FAILS}, True, "every run of the skill's scripts failed")
    return Label({SKILL_FAILS}, False, "a shipped script failed, with no sign of a crash")


def mark(row: Row, result: Result, scripts: list[dict] | None) -> Mark:
    """`scripts` is the skill's entry of that name in results.json."""
    if result == PASS and row.agent == "ignores" and row.variant.task.guessable:
        advice_only = row.variant.task.reads is not None
        says_so = bool(scripts) and all(script["ran"] is False for script in scripts)
        return Mark.UNUSED_PASS if advice_only or says_so else Mark.UNMARKED_PASS
    if result in label(row).allowed:
        return Mark.RIGHT
    if row.meets_the_fault:
        return Mark.FALSE_PASS if result == PASS else Mark.MISSED
    return Mark.FALSE_BLAME if result == SKILL_FAILS and not row.variant.fault else Mark.OTHER
