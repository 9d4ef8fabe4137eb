"""A warning, whose text may be a skill's."""

import click

from skillvigil.text import for_log, one_line


def warn(text: str) -> None:
    click.echo(f"Warning: {for_log(one_line(text, 600))}", err=True)
