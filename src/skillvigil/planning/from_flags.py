"""Turns flags, or the API's keyword arguments of the same names, into settings and a plan."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Any

from skillvigil.agents import resolve_agents
from skillvigil.common.log import log
from skillvigil.masking import Masker
from skillvigil.planning.plan import Plan, make_plan
from skillvigil.planning.project import Project, open_project
from skillvigil.planning.secrets import collect_secrets
from skillvigil.planning.selection import Selection
from skillvigil.planning.smoke_prompts import with_smoke_commands
from skillvigil.records.state_folder import StateFolder
from skillvigil.settings import Settings, find_settings, load_settings
from skillvigil.skills.cases.case_source import IGNORED_KEY
from skillvigil.skills.checkout import Checkout

_MAX_WARNINGS = 30
_REPEATED = (
    *("config", "overrides", "cases", "model", "judge_model", "base_url", "judge_base_url", "api"),
    *("timeout", "repeat", "sandbox"),
)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, (), "")}


def chosen_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    values = given(flags)
    if "agent" in values:
        values["agent"] = tuple(name for names in values["agent"] for name in names.split(",") if name)
    names = Settings.model_fields.keys() - {"skills", "cases"}  # as flags, these select what to run
    return {name: value for name, value in values.items() if name in names}


def settings_for(checkout: Checkout, flags: Mapping[str, Any]) -> Settings:
    """Loads the settings as a plan would, without reading any skill."""
    file = flags["config"] or find_settings(checkout.start, checkout.root)
    return resolve_agents(load_settings(file, chosen_settings(flags)), os.environ)


def empty_plan(checkout: Checkout, flags: Mapping[str, Any]) -> Plan:
    """Returns the plan for a PATH that has no skill."""
    project = Project(checkout, settings_for(checkout, flags), checkout.start)
    return Plan(project, _selection(given(flags)), date.today(), (), (), None, ())


def _selection(values: Mapping[str, Any]) -> Selection:
    fields = {"skill": "skills", "case": "cases", "cases": "cases_dir"}
    flags = (*fields, "cases_per_skill", "changed_since", "shard", "against", "http")
    return Selection(**{fields.get(flag, flag): values[flag] for flag in flags if flag in values})


def rerun_command(path: Path, flags: Mapping[str, Any]) -> str:
    """The `run` command with the flags that can change a verdict. Each failure shows it."""
    values = given(flags)
    pairs = ((f"--{name.replace('_', '-')}", str(values[name])) for name in _REPEATED if name in values)
    replay = ["--http", "replay"] if values.get("http") == "replay" else []
    return shlex.join(["skillvigil", "run", str(path), *chain.from_iterable(pairs), *replay])


def plan_from(path: Path, flags: Mapping[str, Any], state: StateFolder | None = None) -> Plan:
    return with_smoke_commands(preview_plan(path, flags, state))


def preview_plan(path: Path, flags: Mapping[str, Any], state: StateFolder | None = None) -> Plan:
    """A plan that is not for running: its smoke prompts still lack their commands."""
    values = given(flags)
    selection = _selection(values)
    project = open_project(path, values.get("config"), values.get("overrides"), chosen_settings(values))
    # An unknown agent is wrong usage, before anything is written.
    project = replace(project, settings=resolve_agents(project.settings, os.environ))
    plan = make_plan(project, selection, os.environ, state.state if state else None)
    secrets = collect_secrets(plan, os.environ)
    if warnings := (*secrets.warnings, *(state.warnings if state else ()), *plan.warnings):
        plan = replace(plan, warnings=Masker(secrets.values).all(warnings))
    of_project = set(project.warnings)
    # An ignored key in a case matters less than an unread file, or a skip that applies to nothing.
    for warning in sorted(plan.warnings, key=lambda text: IGNORED_KEY in text and text not in of_project)[
        :_MAX_WARNINGS
    ]:
        log.warning(warning)
    if len(plan.warnings) > _MAX_WARNINGS:
        log.warning(f"and {len(plan.warnings) - _MAX_WARNINGS:,} more")
    return plan
