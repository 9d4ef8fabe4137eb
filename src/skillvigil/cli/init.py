import re
from pathlib import Path

import click

from skillvigil.cli import options, tab_completion
from skillvigil.init import file_templates
from skillvigil.init.command import init_repository


def _action(ctx: click.Context, param: click.Parameter, value: str) -> tuple[str, str]:
    parts = re.fullmatch(r"([A-Za-z0-9][\w.-]*/[\w.-]+)(?:@([\w./+-]+))?", value, re.ASCII)
    if not parts:
        raise click.BadParameter(f"{value!r} is not OWNER/NAME or OWNER/NAME@REF")
    return parts[1], parts[2] or file_templates.REF


@click.command("init")
@options.path
@click.option(
    "--action",
    metavar="OWNER/NAME[@REF]",
    default=f"{file_templates.REPOSITORY}@{file_templates.REF}",
    show_default=True,
    callback=_action,
    help="Where the workflow finds skillvigil. A commit as REF pins it.",
)
@click.option("--hourly-probes", is_flag=True, help="Also replay the probes every hour, with no model.")
@click.option(
    "--agent",
    metavar="NAME",
    multiple=True,
    shell_complete=tab_completion.agents,
    help="Write the settings and the workflow's secrets for this agent. Repeatable.",
)
def command(path: Path, action: tuple[str, str], hourly_probes: bool, agent: tuple[str, ...]) -> None:
    agents = [name for names in agent for name in names.split(",") if name]
    init_repository(path, action, hourly_probes, agents, click.echo)
