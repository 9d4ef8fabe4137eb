"""A warning, whose text may be a skill's."""

import click

from skillvigil.common.text import escape_for_log, one_line


def warn(text: str) -> None:
    click.echo(f"Warning: {escape_for_log(one_line(text, 600))}", err=True)
