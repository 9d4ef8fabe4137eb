"""What the commands `forge` and `repair` share."""

from contextlib import suppress

import click

from skillvigil.cli import options
from skillvigil.common.text import escape_for_log

shared = options.group(
    click.option(
        "--max-cycles",
        type=click.IntRange(1, 100),
        default=5,
        metavar="N",
        help="The most attempts by the author model. Default: 5.",
    ),
    click.option(
        "--max-calls",
        type=click.IntRange(0),
        default=500,
        metavar="N",
        help="The most model requests, counting retries and earlier starts. Default: 500.",
    ),
    options.config,
    options.agents,
    options.models,
    click.option(
        "--confirm", type=click.IntRange(0), metavar="N", help="Extra trials to confirm a result. Default: 2."
    ),
    options.sandbox,
    options.verbose,
)


def say(text: str) -> None:
    with suppress(OSError):  # a closed pipe must not end the work
        click.echo(escape_for_log(text))
