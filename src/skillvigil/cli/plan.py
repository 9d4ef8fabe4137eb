import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from skillvigil.cli import options
from skillvigil.cli.planning import plan_from
from skillvigil.common.domain import MAX_SHARDS
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.planning.actions_matrix import build_matrix
from skillvigil.planning.plan import Plan
from skillvigil.planning.secrets import build_masker
from skillvigil.planning.token_estimate import estimate_tokens
from skillvigil.records.state_folder import StateFolder
from skillvigil.reports.columns import display_width, pad


@click.command("plan")
@options.path
@options.selection
@options.agents
@options.state
@click.option("--json", "as_json", is_flag=True, help="Print the skills and their cases as JSON.")
@click.option("--matrix", "as_matrix", is_flag=True, help="Print a GitHub Actions matrix of shards.")
@click.option(
    "--shards", type=click.IntRange(1, MAX_SHARDS), metavar="N", help="With --matrix. Default: one a skill."
)
def command(path: Path, as_json: bool, as_matrix: bool, shards: int | None, **flags: Any) -> None:
    if as_matrix and (as_json or flags["shard"]):
        raise click.UsageError("--matrix goes with neither --json nor --shard")
    plan = plan_from(path, flags, StateFolder(flags["state"]) if flags["state"] else None)
    if as_matrix:
        click.echo(json.dumps(build_matrix(plan, shards)))
    elif as_json:
        click.echo(
            json.dumps(build_masker(plan, os.environ).mask_json(_as_data(plan)), ensure_ascii=False, indent=1)
        )
    else:
        show(plan)


def show(plan: Plan) -> None:
    click.echo(escape_for_log(build_masker(plan, os.environ)("\n".join(_lines(plan)))))


def _as_data(plan: Plan) -> dict[str, Any]:
    skills = [
        {
            "name": target.skill.name,
            "path": target.skill.path,
            "skip": target.skip,
            "problem": target.facts.unreadable or (target.facts.fault and target.facts.fault.reason),
            "cases": [
                {"id": case.id, "prompt": case.prompt, "problem": case.problem}
                | ({"skip": target.unsafe_skip.reason} if target.unsafe_skip and not case.safe else {})
                for case in target.cases
            ],
        }
        for target in plan.targets
    ]
    return {"skills": skills, "estimated_tokens": estimate_tokens(plan)}


def _lines(plan: Plan) -> Iterator[str]:
    width = min(60, max((display_width(target.skill.path) for target in plan.targets), default=0))
    for target in plan.targets:
        path = pad(one_line(target.skill.path if target.skill.path != "." else target.skill.name), width)
        if runnable := target.runnable:
            ids = one_line(", ".join(case.id for case in runnable), 60)
            yield f"run    {path}  {pluralize(len(runnable), 'case')}: {ids}"
        for outcome in dict.fromkeys(filter(None, map(target.known_outcome, target.cases))):
            yield f"{outcome.status:6} {path}  {one_line(outcome.evidence or outcome.reason, 600)}"
    cases = sum(len(target.runnable) for target in plan.targets)
    skips = sum(bool(target.skip) for target in plan.targets)
    yield (
        f"\n{pluralize(len(plan.targets), 'skill')}, {skips:,} skipped; {pluralize(cases, 'case')} to run, "
        f"for roughly {estimate_tokens(plan):,} tokens"
    )
