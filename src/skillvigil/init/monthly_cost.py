"""What a month of the workflow that `init` writes will cost, in tokens, dollars and Actions minutes."""

import math
import os
import textwrap
from dataclasses import replace
from pathlib import Path

from skillvigil.agents import resolve_agents
from skillvigil.agents.required_keys import agents_needing_keys
from skillvigil.common.domain import MAX_SHARDS
from skillvigil.common.errors import SkillvigilError
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.planning.estimate import estimate
from skillvigil.planning.plan import Plan, balance_shards, make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection
from skillvigil.settings import is_local

# The template's schedule is days 1, 4, ... 31.
_RUNS = 11
_HOURS = 24 * 30
_OTHER_JOBS = 2  # plan and publish
_SETUP_SECONDS = 60
_TRIAL_SECONDS = 30
_FREE_MINUTES = 2_000


def describe_month(path: Path, hourly_probes: bool) -> str:
    try:
        plan, environ = _workflow_plan(path)
    except SkillvigilError as error:
        cause = escape_for_log(one_line(str(error), 300))
        return f"What a month will cost cannot be estimated yet: {cause}"
    month, jobs = estimate(plan, environ, _RUNS), _job_minutes(plan)
    minutes = _RUNS * sum(jobs)
    cases = pluralize(sum(len(target.runnable) for target in plan.targets), "case")
    paragraphs = [
        f"A month has up to {_RUNS} scheduled runs of {cases}. They take {month}, and {minutes:,} Actions "
        f"minutes. {month.advice}",
        "That assumes that each case passes its first trial, in three model calls and "
        f"{_TRIAL_SECONDS} seconds, and that each of a run's {len(jobs):,} jobs takes a minute to set up and "
        "is rounded up to whole minutes. Failures, pull requests and `setup` commands add to it.",
    ]
    if hourly_probes:
        probe_jobs = _HOURS * (_OTHER_JOBS + 1)
        minutes += probe_jobs
        paragraphs.append(f"Hourly probes add {probe_jobs:,} jobs of a minute or more each, and no tokens.")
    billing = "GitHub bills the minutes only in a private repository."
    if minutes > _FREE_MINUTES:
        billing += f" They are more than the {_FREE_MINUTES:,} of its free plan."
    if len(jobs) > 20:
        billing += " For fewer jobs, set the input `shards`."
    wrapped = (textwrap.fill(text.strip(), 100, break_on_hyphens=False) for text in (*paragraphs, billing))
    return escape_for_log("\n".join(wrapped))


def _workflow_plan(path: Path) -> tuple[Plan, dict[str, str]]:
    """The workflow has its agents' keys, and none of this shell's variables."""
    project = open_project(path, None)
    environ = {spec.key_env: "set" for spec in agents_needing_keys(project.settings, {})}
    environ["PATH"] = os.environ.get("PATH", os.defpath)
    project = replace(project, settings=resolve_agents(project.settings, environ))
    return make_plan(project, Selection(), environ), environ


def _job_minutes(plan: Plan) -> list[int]:
    """The workflow has a job for each skill."""
    settings, total = plan.project.settings, min(MAX_SHARDS, len(plan.targets))
    each = len(set(settings.agent)) * settings.planned_trials
    trials = [0] * total
    for target, shard in zip(plan.targets, balance_shards(plan.targets, total, None), strict=True):
        trials[shard - 1] += each * len(target.runnable)
    parallel = 1 if is_local(settings.model) else settings.parallel
    rounds = (math.ceil(count / parallel) for count in (*trials, *[0] * _OTHER_JOBS))
    return [math.ceil((_SETUP_SECONDS + count * _TRIAL_SECONDS) / 60) for count in rounds]
