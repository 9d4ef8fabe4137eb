"""What the commands `forge` and `repair` share."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from skillvigil.cli import options
from skillvigil.cli.warning import warn
from skillvigil.forge import views
from skillvigil.forge.result import FILE, Result
from skillvigil.forge.workshop import Workshop
from skillvigil.records.codec import encode
from skillvigil.records.writing import write_atomically
from skillvigil.text import for_log

shared = options.group(
    click.option(
        "--max-cycles", type=click.IntRange(1, 100), default=5, metavar="N", help="Of the author. Default: 5."
    ),
    click.option(
        "--max-calls",
        type=click.IntRange(0),
        default=500,
        metavar="N",
        help="Model requests in all, with retries and earlier starts. Default: 500.",
    ),
    options.config,
    options.agents,
    options.models,
    click.option(
        "--confirm", type=click.IntRange(0), metavar="N", help="More tries to confirm a result. Default: 2."
    ),
    options.sandbox,
)


def say(text: str) -> None:
    with suppress(OSError):  # a closed pipe must not end the work
        click.echo(for_log(text))


def begin(shop: Workshop) -> None:
    if shop.unsandboxed:
        warn(f"{shop.unsandboxed} That holds for the code that the model writes.")


def conclude(shop: Workshop, result: Result, out: Path) -> Result:
    notes = tuple(filter(None, [*result.notes, shop.unsandboxed]))
    result = replace(result, spent=shop.ledger.phases, notes=notes)
    write_atomically(out / FILE, encode(result))
    say(f"\n{views.summary(result)}")
    return result
