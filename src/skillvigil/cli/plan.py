import json
from typing import Any

import click

from skillvigil.api import plan_skills
from skillvigil.cli import options
from skillvigil.common.domain import MAX_SHARDS


@click.command("plan")
@options.path
@options.selection
@options.agents
@options.endpoints
@options.state
@options.http
@click.option("--json", "as_json", is_flag=True, help="Print the skills and their cases as JSON.")
@click.option("--matrix", "as_matrix", is_flag=True, help="Print a GitHub Actions matrix of shards.")
@click.option(
    "--shards",
    type=click.IntRange(1, MAX_SHARDS),
    metavar="N",
    help="The number of shards for --matrix. Default: one per skill.",
)
@click.pass_context
def command(ctx: click.Context, /, as_json: bool, as_matrix: bool, shards: int | None, **flags: Any) -> None:
    if as_matrix and (as_json or flags["shard"]):
        raise click.UsageError("--matrix goes with neither --json nor --shard")
    plan = plan_skills(
        **{name: value for name, value in options.from_command_line(ctx).items() if name in flags}
    )
    if as_matrix:
        click.echo(json.dumps(plan.matrix(shards)))
    else:
        click.echo(json.dumps(plan.as_json(), ensure_ascii=False, indent=1) if as_json else str(plan))
