"""From flags to a plan."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from typing import Any

from skillvigil.agents import resolve_agents
from skillvigil.cli.options import given
from skillvigil.cli.warning import warn
from skillvigil.masking import Masker
from skillvigil.planning.plan import Plan, make_plan
from skillvigil.planning.project import Project, open_project
from skillvigil.planning.secrets import collect_secrets
from skillvigil.planning.selection import Selection
from skillvigil.records.state_folder import StateFolder
from skillvigil.settings import Settings, find_settings, load_settings
from skillvigil.skills.checkout import Checkout

_MOST_WARNINGS = 30


def chosen_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    values = given(flags)
    if "agent" in values:
        values["agent"] = tuple(name for names in values["agent"] for name in names.split(",") if name)
    names = Settings.model_fields.keys() - {"skills", "cases"}  # as flags, these select
    return {name: value for name, value in values.items() if name in names}


def settings_for(checkout: Checkout, flags: Mapping[str, Any]) -> Settings:
    """As a plan would have them, without reading any skill."""
    file = flags["config"] or find_settings(checkout.start, checkout.root)
    return resolve_agents(load_settings(file, chosen_settings(flags)), os.environ)


def empty_plan(checkout: Checkout, flags: Mapping[str, Any]) -> Plan:
    """For a PATH with no skill."""
    project = Project(checkout, settings_for(checkout, flags), checkout.start)
    return Plan(project, _selection(given(flags)), date.today(), (), (), None, ())


def _selection(values: Mapping[str, Any]) -> Selection:
    return Selection(**{f.name: values[f.name] for f in fields(Selection) if f.name in values})


def plan_from(path: Path, flags: Mapping[str, Any], state: StateFolder | None = None) -> Plan:
    values = given(flags)
    selection = _selection(values)
    project = open_project(path, values.get("config"), values.get("overrides"), chosen_settings(values))
    # An unknown agent is wrong usage, before anything is written.
    project = replace(project, settings=resolve_agents(project.settings, os.environ))
    plan = make_plan(project, selection, os.environ, state.state if state else None)
    secrets = collect_secrets(plan, os.environ)
    if warnings := (*secrets.warnings, *(state.warnings if state else ()), *plan.warnings):
        plan = replace(plan, warnings=Masker(secrets.values).all(warnings))
    for warning in plan.warnings[:_MOST_WARNINGS]:
        warn(warning)
    if len(plan.warnings) > _MOST_WARNINGS:
        warn(f"and {len(plan.warnings) - _MOST_WARNINGS:,} more")
    return plan
