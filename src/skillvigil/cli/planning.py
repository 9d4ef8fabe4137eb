"""From flags to a plan."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from skillvigil.agents import with_agents
from skillvigil.cli.options import given
from skillvigil.engine.plan import Plan, make_plan
from skillvigil.engine.project import open_project
from skillvigil.engine.selection import Selection
from skillvigil.records.state import StateFolder
from skillvigil.settings import Settings
from skillvigil.text import for_log, one_line

_MOST_WARNINGS = 30


def chosen_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    values = given(flags)
    if "agent" in values:
        values["agent"] = tuple(name for names in values["agent"] for name in names.split(",") if name)
    return {name: value for name, value in values.items() if name in Settings.model_fields}


def plan_from(path: Path, flags: Mapping[str, Any], state: StateFolder | None = None) -> Plan:
    values = given(flags)
    selection = Selection(**{f.name: values.pop(f.name) for f in fields(Selection) if f.name in values})
    project = open_project(path, values.get("config"), values.get("overrides"), chosen_settings(values))
    # An unknown agent is wrong usage, before anything is written.
    project = replace(project, settings=with_agents(project.settings, os.environ))
    plan = make_plan(project, selection, os.environ, state.state if state else None)
    plan = replace(plan, warnings=(*(state.warnings if state else ()), *plan.warnings))
    for warning in plan.warnings[:_MOST_WARNINGS]:
        click.echo(f"Warning: {for_log(one_line(warning, 600))}", err=True)
    if len(plan.warnings) > _MOST_WARNINGS:
        click.echo(f"Warning: and {len(plan.warnings) - _MOST_WARNINGS:,} more", err=True)
    return plan
